"""A test case that takes networks through cost, the exact evaluator and native code."""

import ctypes
import itertools
import json
import math
import re
from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

from harness import CommandTest

Rows = Sequence[Sequence[Fraction]]


def as_runs(widths: Sequence[int]) -> list[list[int]]:
    return [[width, len(list(run))] for width, run in itertools.groupby(widths)]


class Native:
    """One f64 network of a .so, and what its header says of it."""

    def __init__(self, library: Path, name: str) -> None:
        self.code, self.name = ctypes.CDLL(str(library)), name
        self.header = library.with_suffix(".h").read_text()
        self.outputs = int(self.macro("OUTPUTS"))
        bound = self.macro("ROUNDING_BOUND")
        self.bound = float.fromhex(bound) if bound.startswith("0x") else float(bound)

    def macro(self, suffix: str) -> str:
        return re.findall(rf"#define NN_{self.name.upper()}_{suffix} +(\S+)", self.header)[0]

    def call(self, suffix: str, rows: Rows, *count: ctypes.c_size_t) -> list[list[float]]:
        flat = [float(value) for row in rows for value in row]
        x = (ctypes.c_double * len(flat))(*flat)
        guard, size = 12345.0, len(rows) * self.outputs
        y = (ctypes.c_double * (size + 1))(*[guard] * (size + 1))
        assert self.code[f"nn_{self.name}{suffix}"](*count, x, y) == 0
        assert y[size] == guard, "it wrote past the last row"
        return [y[start : start + self.outputs] for start in range(0, size, self.outputs)]

    def batch(self, rows: Rows) -> list[list[float]]:
        return self.call("_batch", rows, ctypes.c_size_t(len(rows)))

    def points(self, rows: Rows) -> list[list[float]]:
        return [self.call("", [row])[0] for row in rows]


class PipelineTest(CommandTest):
    def assert_cost(
        self, target: Sequence[str], runs: list[list[int]] | None, **measures: int
    ) -> None:
        (cost,) = json.loads(self.nnc("cost", *target, "--json").stdout)
        if runs is not None:
            self.assertEqual(cost["layers"], [[str(n) for n in run] for run in runs])
        for name, value in measures.items():
            self.assertEqual((cost[name]["relation"], cost[name]["formula"]), ("=", str(value)))

    def run_on(self, rows: Rows, *arguments: str) -> list[list[Fraction]]:
        """The rows must be binary fractions."""
        lines = (",".join(str(Decimal(float(value))) for value in row) + "\n" for row in rows)
        printed = self.nnc("run", *arguments, "-", input="".join(lines)).stdout
        return [[Fraction(cell) for cell in line.split(",")] for line in printed.splitlines()]

    def assert_near(
        self,
        found: Sequence[Sequence[float | Fraction]],
        exact: Rows,
        absolute: float = 0,
        relative: float = 2**-53,
    ) -> None:
        self.assertEqual([len(row) for row in found], [len(row) for row in exact])
        for got, wanted in zip(itertools.chain(*found), itertools.chain(*exact), strict=True):
            self.assertTrue(math.isfinite(got), f"{got} for {float(wanted)}")
            allowed = Fraction(absolute) + Fraction(relative) * max(abs(wanted), abs(Fraction(got)))
            self.assertLessEqual(
                abs(Fraction(got) - wanted), allowed, f"{float(got)} for {float(wanted)}"
            )
