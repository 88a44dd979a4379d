"""approx from the language to machine code: `nnc verify` searches for a point past the bound."""

import json
import random
import unittest

from harness import ROOT, CommandTest

UNARY = ["sin({})", "cos({})", "tanh({})", "abs({})", "({})^2", "({})^3", "sqrt(abs({}))"]
UNARY += ["exp(tanh({}))", "ln(0.25 + abs({}))", "pi * ({})", "1 / (0.5 + ({})^2)", "2^sin({})"]
BINARY = [
    "({} + {})",
    "({} - {})",
    "({} * {})",
    "min({}, {})",
    "max({}, {})",
    "({} / exp(cos({})))",
]


def random_formula(generator: random.Random, names: list[str], depth: int) -> str:
    if depth == 0:
        return generator.choice([*names, *names, str(generator.randint(1, 20) / 10)])
    form = generator.choice(generator.choice([UNARY, BINARY]))
    return form.format(*(random_formula(generator, names, depth - 1) for _ in range(2)))


class ApproxTest(CommandTest):
    def assert_verified(self, eps: float, *target: str) -> None:
        [found] = json.loads(self.nnc("verify", *target, "--json", "--points", "1500").stdout)
        self.assertTrue(found["ok"], target)
        self.assertEqual(found["approximation"]["standing"], "proved")
        self.assertLessEqual(found["approximation"]["bound"] + found["rounding"]["bound"], eps)

    def test_random_formulas(self) -> None:
        generator = random.Random(9)
        for _ in range(12):
            names = ["x", "y", "z"][: generator.randint(1, 3)]
            shared = random_formula(generator, names, 2)
            outputs = [random_formula(generator, [*names, "s"], 2) for _ in range(2)]
            lows = [generator.randint(-30, 10) / 10 for _ in names]
            domain = [[low, round(low + generator.randint(1, 40) / 10, 1)] for low in lows]
            eps = generator.choice([0.1, 1e-2, 1e-3, 1e-4])
            function = f"({', '.join(names)}) => let s = {shared} in [{', '.join(outputs)}]"
            self.assert_verified(eps, "-e", f"approx({function}, {domain}, {eps})")

    def test_rounding_fits_beside_a_small_eps(self) -> None:
        self.assert_verified(1e-10, "-e", "approx(exp, [[0, 1]], 1e-10)")
        self.assert_verified(1e-20, "-e", "approx(x => abs(x - 1/3), [[-1, 1]], 1e-20)")

    def test_the_example(self) -> None:
        example = ROOT / "examples" / "pendulum.nn"
        for name, eps in {"pendulum": 1e-3, "step": 1e-4, "energy": 1e-2}.items():
            self.assert_verified(eps, f"{example}:{name}")

    def test_a_long_iteration_stays_narrow(self) -> None:
        self.write(
            "steps.nn",
            """
            let logistic(x, n) = if n == 0 then x else logistic(4 * x * (1 - x), n - 1)
            let swing(a, v, n) =
              if n == 0 then [a, v] else swing(a + v / 20, v - sin(a) / 20, n - 1)
            assert width(approx(x => logistic(x, 24), [[0, 1]], 1e-3)) < 40
            assert neurons(approx((a, v) => swing(a, v, 20), [[-3, 3], [-2, 2]], 1e-3)) < 700
            """,
        )
        self.nnc("check", "steps.nn")

    def test_an_error_points_at_the_subexpression(self) -> None:
        self.write("bad.nn", "let f(x) = 1 + 2 / x\nexport net g = approx(f, [[-1, 1]], 0.1)\n")
        self.assert_refused("bad.nn:1:16: error: this is undefined", "cost", "bad.nn")


if __name__ == "__main__":
    unittest.main()
