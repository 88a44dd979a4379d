"""Random programs: their costs, exact outputs, and the code for each CPU that this one can run.

NNC_SEEDS=100-200 tries other seeds.
"""

import os
import platform
import unittest
from fractions import Fraction
from pathlib import Path

from pipeline import Native, PipelineTest, as_runs
from programs import Programs

NETWORKS = 5  # in a program
BATCHES = (0, 1, 3, 7, 13, 37, 101)
POINTS = 11


def processors() -> list[str]:
    if platform.machine() != "x86_64":
        return ["portable"]
    flags = Path("/proc/cpuinfo").read_text().split()
    levels = {"x86-64": "sse2", "x86-64-v3": "avx2", "x86-64-v4": "avx512vl"}
    return [name for name, flag in levels.items() if flag in flags]


class ProgramsTest(PipelineTest):
    def check_program(self, seed: int) -> None:
        programs = Programs(seed)
        pick = programs.random.randint
        networks = {
            f"f{i}": programs.network(pick(1, 5), pick(1, 4), pick(1, 7), nesting=i)
            for i in range(NETWORKS)
        }
        self.write("random.nn", programs.source(networks))
        libraries = [self.folder / f"{seed}-{cpu}.so" for cpu in processors()]
        for cpu, library in zip(processors(), libraries, strict=True):
            self.nnc("build", "random.nn", "--cpu", cpu, "-o", library.name)

        for name, net in networks.items():
            target = f"random.nn:{name}"
            self.assert_cost([target], as_runs(net.layers), params=net.params)
            # Coarse points land on kinks, and fine ones have bits to lose.
            grids = [2 ** (1 if row % 3 == 0 else 50) for row in range(POINTS)]
            x = [[Fraction(pick(-2 * g, 2 * g), g) for _ in range(net.layers[0])] for g in grids]
            y = [net.function(point) for point in x]
            self.assert_near(self.run_on(x, target, "--exact"), y, relative=1e-39)
            for library in libraries:
                native = Native(library, name)
                self.assertLess(native.bound, 1e-7)
                self.assert_near(native.points(x), y, native.bound)
                for rows in BATCHES:
                    self.assert_near(
                        native.batch((x * rows)[:rows]), (y * rows)[:rows], native.bound
                    )

    def test_programs(self) -> None:
        first, last = map(int, os.environ.get("NNC_SEEDS", "1-8").split("-"))
        for seed in range(first, last + 1):
            with self.subTest(seed=seed):
                self.check_program(seed)


if __name__ == "__main__":
    unittest.main()
