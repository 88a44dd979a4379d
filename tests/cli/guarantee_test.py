"""The guarantee as users meet it: defaults that are right, the report, claims, and verify."""

import json
import math
import random
import re
import unittest
from decimal import Decimal
from fractions import Fraction

from harness import CommandTest


def arctangent_of_reciprocal(n: int) -> Fraction:
    return sum((Fraction((-1) ** k, (2 * k + 1) * n ** (2 * k + 1)) for k in range(60)), Fraction())


PI = 16 * arctangent_of_reciprocal(5) - 4 * arctangent_of_reciprocal(239)


def product(point: list[float]) -> Fraction:
    return math.prod(map(Fraction, point), start=Fraction(1))


def sine(angle: Fraction) -> Fraction:
    return Fraction(math.sin(angle % (2 * PI)))


class GuaranteeTest(CommandTest):
    def report(self, *target: str) -> str:
        return self.nnc("build", *target, "-o", "net.o", "--cpu", "native").stderr

    def line(self, title: str, *target: str) -> str:
        lines = [line.split(None, 1) for line in self.report(*target).splitlines()]
        return next(line[1] for line in lines if line[0] == title)

    def macro(self, name: str) -> Fraction:
        found = re.search(rf"#define NN_NET_{name} +\(?([^\s)]+)", self.read("net.h"))
        assert found
        return Fraction(found[1])

    def run_rows(self, expression: str, rows: list[list[float]], *options: str) -> list[str]:
        text = "".join(",".join(str(Decimal(x)) for x in row) + "\n" for row in rows)
        return self.nnc("run", "-e", expression, "-", *options, input=text).stdout.split()

    def assert_right(
        self, expression: str, rows: list[list[float]], targets: list[Fraction]
    ) -> None:
        self.report("-e", expression)
        rounding, approximation = self.macro("ROUNDING_BOUND"), self.macro("APPROXIMATION_BOUND")
        self.assertLessEqual(rounding, approximation / 100)
        values = map(float, self.run_rows(expression, rows))
        exacts = map(Fraction, self.run_rows(expression, rows, "--exact"))
        for value, exact, target in zip(values, exacts, targets, strict=True):
            last_place = Fraction(math.ulp(value)) / 2 + abs(exact) / 10**39
            self.assertLessEqual(abs(Fraction(value) - exact), rounding + last_place)
            self.assertLessEqual(
                abs(Fraction(value) - target), approximation + rounding + last_place
            )


class WhereDoubleFails(GuaranteeTest):
    def test_a_tiny_factor_among_large_ones(self) -> None:
        point = [1.99] * 63 + [1e-18]
        self.assert_right("product(64, 2, 1e-3)", [point], [product(point)])

    def test_a_product_with_small_weights(self) -> None:
        point = [1.01] * 128
        self.assert_right("unit_size(product(128, 2, 1e-3))", [point], [product(point)])

    def test_the_sine_of_a_large_product(self) -> None:
        draw = random.Random(1)
        rows = [[draw.uniform(3, 3.5) for _ in range(32)] for _ in range(3)]
        targets = [sine(product(row)) for row in rows]
        self.assert_right("periodic_product(sin, 32, 3.5, 0.5)", rows, targets)

    def test_the_sine_of_a_long_sum(self) -> None:
        draw = random.Random(2)
        rows = [[draw.uniform(0, 4) for _ in range(100)] for _ in range(3)] + [[4.0] * 100]
        targets = [sine(2**100 * sum(map(Fraction, row), Fraction())) for row in rows]
        self.assert_right("periodic_sum(sin, 100, 0, 4, 0.1)", rows, targets)

    def test_a_thousand_factors(self) -> None:
        rows = [[1.01] * 1000, [2.0] * 999 + [3e-301], [-1.5, 0.7] * 500]
        values = map(float, self.run_rows("product(1000, 2, 1e-6)", rows))
        for row, value in zip(rows, values, strict=True):
            self.assertLessEqual(abs(Fraction(value) - product(row)), 1.01e-6 + math.ulp(value))


class Arithmetic(GuaranteeTest):
    def test_what_f64_can_carry_stays_in_f64(self) -> None:
        for expression in (
            "product(8, 2, 1e-3)",
            "product(16, 2, 1e-3)",
            "product(24, 2, 1e-3)",
            "periodic_product(sin, 4, 3.5, 0.1)",
        ):
            with self.subTest(expression):
                self.assertRegex(self.line("arithmetic", "-e", expression), "^f64 ")

    def test_small_weights_cost_no_accuracy(self) -> None:
        self.report("-e", "product(8, 2, 1e-3)")
        plain = self.macro("ROUNDING_BOUND")
        self.report("-e", "unit_size(product(8, 2, 1e-3))")
        self.assertLessEqual(self.macro("ROUNDING_BOUND"), 1.01 * plain)

    def test_the_cheapest_arithmetic_within_the_tolerance(self) -> None:
        for tolerance, name in (("1e-2", "f32"), ("1e-9", "f64"), ("1e-20", "fixed point")):
            options = ("-e", "multiply(8, 2)", "--io", "f32", "--tolerance", tolerance)
            self.assertRegex(self.line("arithmetic", *options), f"^{name} ")
            self.assertLessEqual(self.macro("ROUNDING_BOUND"), float(tolerance))

    def test_a_forced_precision_is_obeyed_with_a_warning(self) -> None:
        report = self.report("-e", "product(64, 2, 1e-3)", "--precision", "f64")
        self.assertRegex(report, "warning: in f64 the rounding bound is .*, past the tolerance")
        self.assertGreater(self.macro("ROUNDING_BOUND"), 6.7)

    def test_an_output_that_can_overflow(self) -> None:
        options = ("--io", "f32")
        self.assertIn("an infinity", self.report("-e", "product(130, 2, 0.5)", *options))
        self.assertEqual(self.run_rows("product(130, 2, 0.5)", [[2.0] * 130], *options), ["inf"])
        self.assertNotIn("warning", self.report("-e", "product(100, 2, 0.5)", *options))

    def test_far_points_are_right_or_nan(self) -> None:
        rows = [[1e3, -7.0], [1e5, 1e5], [1e308, 1e308]]
        for precision in ("f64", "100"):
            values = self.run_rows("multiply(6, 2)", rows, "--precision", precision)
            exacts = self.run_rows("multiply(6, 2)", rows[:2], "--exact")
            for value, exact in zip(values[:2], exacts, strict=True):
                self.assertAlmostEqual(float(value), float(exact), delta=1e-8)
            self.assertEqual(values[2], "nan")


class Rules(GuaranteeTest):
    def test_the_domain(self) -> None:
        for expression, expected in (
            ("square(3, 4)", "[-4, 4] (its own)"),
            ("relu(2)", "[-1, 1]^2 (the default)"),
            ("square(3, 4) @ affine([[-2]], [1])", "[-1.5, 2.5] (from the parts"),
            ("square(3, 4) + square(3, 3)", "[-3, 3] (from the parts"),
            ("square(3, 4) @ select(2, [2])", "[-1, 1] x [-4, 4] (from the parts"),
            ("copies(square(3, 4), 3)", "[-4, 4]^3 (from the parts"),
            ("square(3, 4) @ affine([[1, 1]])", "[-1, 1]^2 (the default)"),
        ):
            with self.subTest(expression):
                self.assertEqual(self.line("domain", "-e", expression)[: len(expected)], expected)

    def test_the_tolerance(self) -> None:
        for expression, expected in (
            ("product(4, 2, 1e-3)", 1e-5),
            ("affine([[1, 1]]) @ parallel(align([product(4, 2, 0.1), product(4, 2, 1e-4)]))", 1e-6),
            ("5 * relu(1)", 2**-26),
            ("relu(1) / 1024", 2**-36),
        ):
            with self.subTest(expression):
                tolerance = float(self.line("tolerance", "-e", expression).split()[0])
                self.assertAlmostEqual(tolerance / expected, 1, delta=0.01)

    def test_a_part_driven_outside_its_domain(self) -> None:
        report = self.report("-e", "square(3, 2) @ affine([[2, 1]])")
        self.assertIn("at (1, 1), input 1 of square is 3, outside its domain [-2, 2]", report)
        self.assertNotIn("warning", self.report("-e", "square(3, 2) @ affine([[1, 1]])"))


class Claims(GuaranteeTest):
    def claim(self, clause: str, body: str) -> None:
        self.write("claim.nn", f"export net f approximates {clause} = {body}\n")

    def test_a_false_claim_stops_the_build(self) -> None:
        self.claim("x => x^2 on [0, 1] within 1e-3", "unit_square(2)")
        self.assert_refused("is false: at (0.", "build", "claim.nn", "-o", "f.o")
        self.assertNotIn("f.o", self.files())

    def test_a_claim_that_is_met_exactly_holds(self) -> None:
        self.claim("x => x^2 on [0, 1] within 1/64", "unit_square(2)")
        (result,) = json.loads(self.nnc("verify", "claim.nn", "--json", "--points", "500").stdout)
        self.assertTrue(result["ok"])
        self.assertEqual(result["approximation"]["standing"], "proved")
        self.assertAlmostEqual(result["approximation"]["worst"], 1 / 64, delta=1e-9)

    def test_a_claim_without_a_domain_is_checked_far_out(self) -> None:
        self.claim("x => x within 0", "clamp(1, -100, 100)")
        self.assert_refused("is false", "build", "claim.nn", "-o", "f.o")

    def test_verify_finds_a_narrow_spike(self) -> None:
        spike = "interpolate([0.3, 0.3000001, 0.3000002], [0, 1, 0])"
        self.claim("x => 0 on [0, 1] within 0.999", spike)
        done = self.nnc("verify", "claim.nn", "--json", "--points", "4000", status=1)
        (result,) = json.loads(done.stdout)
        self.assertFalse(result["ok"])
        self.assertAlmostEqual(result["approximation"]["point"][0], 0.3000001, delta=2e-10)
        self.assertIn("is false: at (0.3000", done.stderr)

    def test_verify_is_seeded(self) -> None:
        command = ("verify", "-e", "product(4, 2, 1e-2)", "--points", "200", "--json")
        first = self.nnc(*command).stdout
        self.assertEqual(self.nnc(*command).stdout, first)
        (one,), (other,) = json.loads(first), json.loads(self.nnc(*command, "--seed", "1").stdout)
        self.assertNotEqual(one["rounding"]["point"], other["rounding"]["point"])
        self.assertGreater(one["unoptimized_points"], 0)
        for kind in ("rounding", "approximation"):
            self.assertTrue(0 < one[kind]["worst"] <= one[kind]["bound"])

    def test_verify_sees_what_a_forced_precision_loses(self) -> None:
        command = ("verify", "-e", "product(64, 2, 1e-3)", "--precision", "f64", "--json")
        (result,) = json.loads(self.nnc(*command, "--points", "300").stdout)
        self.assertTrue(1e-2 < result["rounding"]["worst"] <= result["rounding"]["bound"])


if __name__ == "__main__":
    unittest.main()
