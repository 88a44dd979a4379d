"""Formula activations and --jacobian, against derivatives worked out by hand."""

import math
import unittest

from harness import CommandTest

# Each formula, its value and its derivative.
FORMULAS = {
    "gelu(1)": (
        lambda x: x * (1 + math.erf(x / 2**0.5)) / 2,
        lambda x: (1 + math.erf(x / 2**0.5)) / 2 + x * math.exp(-x * x / 2) / math.tau**0.5,
    ),
    "elu(1)": (lambda x: x if x > 0 else math.expm1(x), lambda x: math.exp(min(x, 0))),
    "softplus(1)": (
        lambda x: max(x, 0) + math.log1p(math.exp(-abs(x))),
        lambda x: (1 + math.tanh(x / 2)) / 2,
    ),
    "activation(x => if x >= 0 then sin(x) else exp(2 * x) - 1, 1)": (
        lambda x: math.sin(x) if x >= 0 else math.expm1(2 * x),
        lambda x: math.cos(x) if x >= 0 else 2 * math.exp(2 * x),
    ),
    "activation(x => max(x, 0)^1.5, 1)": (
        lambda x: max(x, 0) ** 1.5,
        lambda x: 1.5 * max(x, 0) ** 0.5,
    ),
    "activation(x => acos(tanh(x) / 2) + (2 + cos(x))^0.3, 1)": (
        lambda x: math.acos(math.tanh(x) / 2) + (2 + math.cos(x)) ** 0.3,
        lambda x: (
            (math.tanh(x) ** 2 - 1) / (4 - math.tanh(x) ** 2) ** 0.5
            - 0.3 * math.sin(x) * (2 + math.cos(x)) ** -0.7
        ),
    ),
}

# Nine inputs and nine outputs, on more rows than one chunk: y[i] = tanh(sum of x[j] / (i + j + 1)).
LAYER = "tanh_layer(9) @ affine([[1 / (i + j + 1) for j in 0..8] for i in 0..8])"
CALLER = """
#include <math.h>
#include "f.h"
enum { N = 150, D = 9 };
static double x[N][D], y[N][D], J[N][D][D];
int main(void) {
    for (int k = 0; k < N * D; k++)
        x[k / D][k % D] = sin(k);
    if (nn_net_jacobian_batch(0, 0, 0, 0) || nn_net_jacobian_batch(N - 1, *x, *y, **J) ||
        y[N - 1][0] != 0 || nn_net_jacobian(x[N - 1], y[N - 1], *J[N - 1]))
        return 1;
    for (int k = 0; k < N * D; k++) {
        double z = 0, bound = NN_NET_JACOBIAN_BOUND + 1e-15;
        for (int j = 0; j < D; j++)
            z += x[k / D][j] / (k % D + j + 1);
        for (int j = 0; j < D; j++)
            if (!(fabs(J[k / D][k % D][j] - pow(cosh(z), -2) / (k % D + j + 1)) <= bound &&
                  fabs(y[k / D][k % D] - tanh(z)) <= bound && bound < 1e-13))
                return 2;
    }
    return nn_net_info.jacobian->outputs != D + D * D;
}
"""


class JacobianTest(CommandTest):
    def test_formulas_and_their_slopes_near_and_far(self) -> None:
        points = [-1e6, -800, -0.75, 0, 1e-9, 0.5, 800, 1e6]
        for network, functions in FORMULAS.items():
            done = self.nnc("run", "--jacobian", "-e", network, *(f"--at={x}" for x in points))
            for x, line in zip(points, done.stdout.splitlines(), strict=True):
                for text, function in zip(line.split(","), functions, strict=True):
                    close = math.isclose(float(text), function(x), rel_tol=1e-13, abs_tol=1e-15)
                    self.assertTrue(close, f"{network} at {x}: {line}")

    def test_rows_follow_outputs_in_either_direction(self) -> None:
        square = "activation(x => x^2, 2) @ "
        for network, point, row in [
            (square + "affine([[1, 2, 3], [0, 1, -1]])", "1,1,2", "81,1,18,36,54,0,-2,2"),
            (
                "affine([[1, 0], [0, 1], [1, 5]]) @ " + square + "eye(2)",
                "2,3",
                "4,9,49,4,0,0,6,4,30",
            ),
        ]:
            for mode in [], ["--exact"]:
                done = self.nnc("run", "--jacobian", *mode, "-e", network, "--at", point)
                self.assertEqual(done.stdout, row + "\n")

    def test_c_functions(self) -> None:
        self.write("main.c", CALLER)
        for options in [], ["--max-stack", "9000"]:
            self.nnc("build", "--jacobian", "-e", LAYER, *options, "-o", "f.o")
            self.call("cc", "-Wall", "-Werror", "main.c", "f.o", "-lm", "-o", "main")
            self.call("./main")

    def test_poles_and_jumps_are_in_the_report(self) -> None:
        for formula, words in [
            ("x => 1 / x", "no bound is proved ('divide' may be undefined on the domain)"),
            ("x => if x > 0.1 then 3 else 0", "at most 3.01 (proved)"),
        ]:
            target = "-e", f"activation({formula}, 1)", "-o", "f.o"
            self.assert_refused("--precision f64 builds it", "build", *target)
            self.assertIn(words, self.nnc("build", *target, "--precision", "f64").stderr)

    def test_verify_takes_formulas_that_have_poles(self) -> None:
        for formula, words in [("x => ln(x)", "bound none"), ("x => sqrt(x^2 + 1e-5)", "(proved)")]:
            network = f"activation({formula}, 2) @ affine([[1], [2]], [0.1, 0.2])"
            done = self.nnc("verify", "-e", network, "--precision", "f32", "--points", "50")
            self.assertIn(words, done.stdout)

    def test_refusals(self) -> None:
        build = "build", "--jacobian", "-e"
        self.assert_refused("holds no code", *build, "relu(1)", "-o", "f.onnx", status=2)
        self.assert_refused("fixed point", *build, "relu(1)", "--precision", "99", "-o", "f.o")
        self.assert_refused("past the limit", *build, "relu(5000)", "-o", "f.o")
        self.write("two.nn", "export net f = relu(1)\nexport net f_jacobian = relu(2)")
        self.assert_refused("nn_f_jacobian", "build", "--jacobian", "two.nn", "-o", "f.o")
        self.assert_refused("another activation", "limits", "-e", "gelu(2)")


if __name__ == "__main__":
    unittest.main()
