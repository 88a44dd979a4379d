"""nnc limits: the worked figures, and networks that try to beat the bounds."""

import json
import math
import random
import unittest
from collections.abc import Callable
from itertools import pairwise
from typing import Any

from harness import ROOT, CommandTest

Matrix = list[list[float]]  # each row ends with its bias
ACTIVATIONS: dict[str, Callable[[float], float]] = {
    "relu": lambda z: max(z, 0.0),
    "sigmoid": lambda z: 1 / (1 + math.exp(-z)),
    "tanh_layer": math.tanh,
}


def all_ones(widths: list[int], kinds: list[str]) -> str:
    text = ""
    for (columns, rows), kind in zip(pairwise(widths), [*kinds, ""], strict=True):
        layer = f"affine({[[1] * columns] * rows}, {[1] * rows})"
        text = " @ ".join(filter(None, [kind and f"{kind}({rows})", layer, text]))
    return text


def realize(matrices: list[Matrix], kinds: list[str], x: list[float]) -> list[float]:
    for matrix, kind in zip(matrices, [*kinds, ""], strict=True):
        x = [sum(w * value for w, value in zip(row, [*x, 1], strict=True)) for row in matrix]
        x = [ACTIVATIONS[kind](z) for z in x] if kind else x
    return x


class LimitsTest(CommandTest):
    def limits(self, *arguments: str) -> Any:
        return json.loads(self.nnc("limits", "--json", *arguments).stdout)

    def function(self, name: str, *bindings: str) -> Any:
        return self.limits("--function", name, *(f"-D{binding}" for binding in bindings))

    def test_worked_architecture(self) -> None:
        [found] = self.limits("-e", all_ones([10, 32, 32, 1], ["relu", "relu"]))
        self.assertEqual(found["layers"], [["10", "1"], ["32", "2"], ["1", "1"]])
        figures = {"params": 1441, "pieces": 33 * 33, "sensitivity": 33857, "weight_bits": 22}
        for name, value in {**figures, "lipschitz_gap": 0.125}.items():
            self.assertEqual(found[name]["value"], value, name)
        self.assertAlmostEqual(found["covering_bits"]["value"], 1441 * math.log2(3385700), 6)

    def test_the_output_layer_has_no_activation(self) -> None:
        # Theorem 3.1 as printed gives 9 for this network, whose slope is 9.73.
        [found] = self.limits("-e", all_ones([1, 8, 1], ["sigmoid"]))
        self.assertEqual(found["sensitivity"]["value"], 8 * 0.5 + 8 + 1)
        self.assertIsNone(found["pieces"])

    def test_no_perturbation_beats_the_sensitivity(self) -> None:
        generator = random.Random(6)
        for case in range(12):
            widths = [generator.randint(1, 4) for _ in range(generator.randint(2, 5))]
            kinds = [
                generator.choice(list(ACTIVATIONS)) if case % 2 else "relu" for _ in widths[2:]
            ]
            w, reach, step = generator.choice([0.5, 1, 1.5]), generator.choice([0.25, 1, 3]), 1e-6
            bounds = ("--weight-bound", str(w), "--input-bound", str(reach))
            bound = self.limits("-e", all_ones(widths, kinds), *bounds)[0]["sensitivity"]["value"]
            worst = 0.0
            for trial in range(200):
                # The first trial has everything at its top, where ReLU networks attain the bound.
                picks = [1] if trial == 0 else [-1, 1, generator.uniform(-1, 1)]
                before = [
                    [[w * generator.choice(picks) for _ in range(n + 1)] for _ in range(m)]
                    for n, m in pairwise(widths)
                ]
                after = [[[v - math.copysign(step, v) for v in row] for row in m] for m in before]
                x = [reach * generator.choice(picks) for _ in range(widths[0])]
                pairs = zip(realize(before, kinds, x), realize(after, kinds, x), strict=True)
                worst = max(worst, *(abs(a - b) / step for a, b in pairs))
            self.assertLessEqual(worst, bound * (1 + 1e-6), (widths, kinds))
            if set(kinds) <= {"relu"}:
                self.assertGreater(worst, bound * 0.999)

    def test_worked_lower_bounds(self) -> None:
        rows = self.function("sine-sum", "d=10", "eps=0.1")["bounds"][:3]
        self.assertEqual([row["sharper"]["value"] for row in rows], [122857, 612, 197])
        self.assertEqual([round(row["paper"]["value"], 1) for row in rows], [1024, 32, 10.1])
        [first, *_] = self.function("product", "d=100")["bounds"]
        self.assertAlmostEqual(first["paper"]["value"] / math.sqrt(2**100 / 200), 1)

    def test_a_failed_hypothesis_is_named(self) -> None:
        # Three parameters meet this one, which Theorem 5.2 as printed would deny.
        bindings = ("d=2", "gamma=0.001", "a=0", "b=7", "eps=0.05")
        found = self.function("sine-product", *bindings)
        self.assertEqual(found["failed_hypotheses"], ["b - a >= 2 * pi / (gamma * beta)"])
        self.assertEqual({row["paper"] for row in found["bounds"]}, {None})
        self.assertEqual({row["sharper"]["value"] for row in found["bounds"]}, {3})
        self.assertEqual(self.function("sine-sum", "eps=1")["bounds"], [])
        text = self.nnc("limits", "--function", "product", "-DR=1.5").stdout
        self.assertIn("it needs max(abs(a), abs(b)) >= 2", text)
        self.assertNotIn("hidden layers, at most", text)

    def test_no_network_beats_a_lower_bound(self) -> None:
        self.write(
            "bounds.nn",
            """
            let H(f) = depth(f) - 1
            let weighed(f) = params(f) * max(size(f), 1)
            let multiplies(f, d) = weighed(f) >= product_bound(H(f), d, -2, 2, 0.1) > 0
            assert all(multiplies(product(d, 2, 0.1), d) for d in [1, 2, 3, 8, 20])
            assert all(multiplies(unit_size(product(d, 2, 0.1)), d) for d in [2, 8])
            let of_product(f, d, eps) = params(f) >= max(
              sine_product_bound(H(f), d, -3.5, 3.5, eps),
              sine_product_sharp_bound(H(f), d, -3.5, 3.5, eps)) > 0
            let of_sum(f, d, eps) = params(f) >= max(
              sine_sum_bound(H(f), d, 0, 4, eps), sine_sum_sharp_bound(H(f), d, 0, 4, eps)) > 0
            let cases = [[d, eps] for d in [1, 2, 5, 12] for eps in [0.5, 0.01]]
            assert all(of_product(periodic_product(sin, c[1], 3.5, c[2]), c[1], c[2])
                       for c in cases)
            assert all(of_sum(periodic_sum(sin, c[1], 0, 4, c[2]), c[1], c[2]) for c in cases)
            # `approx` comes far nearer to the bounds than the library does.
            let lean(d, eps) =
              approx((x: list) => sin(2^d * sum(x)), [[0, 4] for i in 1..d], eps)
            assert all(of_sum(lean(c[1], c[2]), c[1], c[2]) for c in cases)
            """,
        )
        self.nnc("check", "bounds.nn", str(ROOT / "examples" / "lower_bounds.nn"))

    def test_networks_too_large_to_build(self) -> None:
        [found] = self.limits("-e", "copies(square(4, 2), 10^12)")
        self.assertEqual(found["layers"][0], [str(10**12), "1"])
        self.assertGreater(found["sensitivity"]["value"], 1e100)

    def test_mistakes(self) -> None:
        self.assert_refused("either a target or --function", "limits", status=2)
        self.assert_refused("product, sine-product or", "limits", "--function", "cos", status=2)
        self.assert_refused("no parameter 'n'", "limits", "--function", "product", "-Dn=3")
        self.assert_refused("requires d >= 1", "limits", "--function", "product", "-Dd=0")
        self.assert_refused("requires a < b", "limits", "--function", "sine-sum", "-Da=4")
        self.assert_refused("positive number", "limits", "-e", "relu(2)", "--eps", "0")
        self.assert_refused("-D", "limits", "-e", "square")
        self.assert_refused("takes at most", "limits", "-e", "repeat(relu(1), 10^9)")


if __name__ == "__main__":
    unittest.main()
