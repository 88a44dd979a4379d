"""net.jacobian, for networks that were compiled, pickled and loaded."""

import importlib.util
import pickle
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import numpy as np

import nnc

NETWORK = "activation(sin, 2) @ affine([[1, 2, 3], [0, 1, -1]])"
WEIGHTS = np.array([[1, 2, 3], [0, 1, -1]])


class JacobianTest(unittest.TestCase):
    def assert_right(self, net: nnc.Network) -> None:
        x = np.random.default_rng(0).uniform(-1, 1, (5, 40, 3))
        expected = np.cos(x @ WEIGHTS.T)[..., None] * WEIGHTS
        np.testing.assert_allclose(net.jacobian(x), expected, atol=1e-14)
        y, slopes = net.value_and_jacobian(x[0, 0])
        np.testing.assert_allclose(y, np.sin(WEIGHTS @ x[0, 0]), atol=1e-14)
        np.testing.assert_allclose(slopes, expected[0, 0], atol=1e-14)

    def test_the_first_call_compiles_it_and_a_pickle_keeps_it(self) -> None:
        net = nnc.compile(NETWORK, threads=2)
        with self.assertRaisesRegex(nnc.Error, "when it was saved"):
            pickle.loads(pickle.dumps(net)).jacobian([0, 0, 0])
        self.assert_right(net)
        self.assert_right(pickle.loads(pickle.dumps(net)))

    def test_a_library_has_it_if_asked(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "net.so"
            build = ["nnc", "build", "-q", "-e", NETWORK, "-o", str(path)]
            subprocess.run(build, check=True)
            with self.assertRaisesRegex(nnc.Error, "without --jacobian"):
                nnc.load(path).jacobian([0, 0, 0])
            subprocess.run([*build, "--jacobian"], check=True)
            self.assert_right(nnc.load(path))

    @unittest.skipUnless(importlib.util.find_spec("casadi"), "casadi is not installed")
    def test_the_casadi_example_steers_the_cart_to_rest(self) -> None:
        script = Path(__file__).parents[2] / "examples/casadi/steer.py"
        words = subprocess.check_output([sys.executable, "-B", script], text=True).split()
        self.assertLess(float(words[words.index("from") - 1]), 1e-6)


if __name__ == "__main__":
    unittest.main()
