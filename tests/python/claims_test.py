"""Standings of claims in Python, and networks whose nn_info has version 1."""

import pickle
import subprocess
import tempfile
import unittest
from pathlib import Path

import nnc
from nnc._network import _restore

TIE = "x => x * (sin(x)^2 + cos(x)^2)"  # which no enclosure proves

# The layout of 0.1. What follows it in memory would read as NN_PROVED.
VERSION_1 = """
#include <stddef.h>
#include <stdint.h>
static int batch(size_t n, const double *x, double *y) {
    while (n--)
        y[n] = x[n] + x[n];
    return 0;
}
static int point(const double *x, double *y) { return batch(1, x, y); }
static const double ends[] = {-1, 1};
const struct {
    uint32_t abi_version, type;
    const char *name;
    size_t inputs, outputs, work_bytes;
    const double *low, *high;
    double rounding_bound, approximation_bound;
    void *point, *batch, *batch_with;
} nn_old_info = {1, 8, "old", 1, 1, 64, ends, ends + 1, 0, 0.25, point, batch, batch};
const struct { uint32_t word; void *address; } after = {3, point};
"""


class StandingTest(unittest.TestCase):
    def test_networks_and_costs_give_the_standing(self) -> None:
        for target, verdict, standing in [
            (f"export net f approximates {TIE} on [0, 1] within 0 = relu(1)", "open", "claimed"),
            ("unit_square(2)", "proved", "proved"),
            ("approx(x => x^2, [[0, 1]], 0.1)", "proved", "proved"),
        ]:
            net, error = nnc.compile(target), nnc.cost(target).error
            assert error is not None
            self.assertEqual((error.verdict, error.standing), (verdict, standing))
            self.assertEqual(net.approximation_verdict, verdict)
            self.assertEqual(pickle.loads(pickle.dumps(net)).approximation_standing, standing)
        self.assertIsNone(nnc.compile("relu(1)").approximation_verdict)

    def test_libraries_and_saved_networks_of_version_1_open(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            for kind, name in [("-shared", "old.so"), ("-c", "old.o")]:
                command = ["cc", "-xc", "-", "-fPIC", kind, "-o", name]
                subprocess.run(command, input=VERSION_1, text=True, cwd=folder, check=True)
            loaded = nnc.load(Path(folder, "old.so"))
            code = Path(folder, "old.o").read_bytes()
        # A GVariant tuple ends with the ends of all its parts but the last, in reverse.
        ends = [len(code) + len(b"nn_old\0"), len(code)]
        saved = code + b"nn_old\0" + b"0.1.0\0" + b"".join(e.to_bytes(2, "little") for e in ends)
        for net in [loaded, _restore(saved, "", 1)]:
            self.assertEqual(net([[1.5], [-2]]).tolist(), [[3], [-4]])
            self.assertEqual((net.approximation_bound, net.approximation_verdict), (0.25, "open"))


if __name__ == "__main__":
    unittest.main()
