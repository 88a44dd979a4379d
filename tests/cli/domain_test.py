"""Domains and tolerances: --domain, exports, claims at rounded ends, and scaled parts."""

import math
import random
import re
import struct
import unittest
from fractions import Fraction

from harness import CommandTest

FOLDED_THIRD = "sawtooth(60, 1) @ affine([[1/3]])"  # 2/3 at 1/8
MODEL = 'load("id.onnx")'


def single(x: float) -> float:
    return float(struct.unpack("f", struct.pack("f", x))[0])


class DomainTest(CommandTest):
    def line(self, title: str, *target: str) -> str:
        report = self.nnc("build", *target, "-o", "net.o", "--cpu", "native").stderr
        lines = [line.split(None, 1) for line in report.splitlines()]
        return next((line[1] for line in lines if line[0] == title), "")

    def values(self, point: str, *target: str) -> list[float]:
        return [float(y) for y in self.nnc("run", *target, "--at", point).stdout.split(",")]

    def export(self, expression: str, name: str, *options: str) -> str:
        return self.nnc("build", "-e", expression, "-o", name, *options).stderr


class Option(DomainTest):
    def test_its_three_forms(self) -> None:
        self.write("points.csv", "x,y\n0.5,7\n-2,3\n0,4\n")
        for box, shown in (
            ("[0, 1/4]", "[0, 0.25]^2"),
            ("[[0, 1], [-3, 2^3]]", "[0, 1] x [-3, 8]"),
            ("points.csv", "[-2, 0.5] x [3, 7]"),
        ):
            line = self.line("domain", "-e", "relu(2)", "--domain", box)
            self.assertEqual(line, f"{shown} (from --domain)")

    def test_a_header_in_doubt(self) -> None:
        self.write("p.csv", "0,1\n2,3\n4,5\n")
        for header, shown in (("no", "[0, 4] x [1, 5]"), ("yes", "[2, 4] x [3, 5]")):
            line = self.line("domain", "-e", "relu(2)", "--domain", "p.csv", "--header", header)
            self.assertIn(shown, line)

    def test_a_file_of_points_is_an_input(self) -> None:
        self.write("p.csv", "1\n2\n")
        self.export("relu(1)", "a.o", "--domain", "p.csv", "--depfile", "a.d")
        self.assertIn("p.csv", self.read("a.d"))
        self.nnc("run", "-e", "relu(1)", "--domain", "p.csv", "--at", "1", "-o", "p.csv", status=1)
        self.assertEqual(self.read("p.csv"), "1\n2\n")

    def test_a_claim_is_kept_only_where_it_covers(self) -> None:
        self.assertIn("within", self.line("claim", "-e", "square(4, 2)", "--domain", "[0, 2]"))
        self.assertEqual(self.line("claim", "-e", "square(4, 2)", "--domain", "[0, 3]"), "")
        wave = "approx(x => sin(x), [-pi, pi], 0.01)"
        self.assertIn("within", self.line("claim", "-e", wave, "--domain", "[-pi, pi]"))

    def test_other_commands(self) -> None:
        target = ("-e", "relu(1)", "--domain", "[5, 77]")
        self.assertIn("[5, 77]", self.nnc("verify", *target, "--points", "20").stdout)
        self.assertIn("77", self.nnc("limits", *target).stdout)
        self.assertIn("outside", self.nnc("run", *target, "--at", "1").stderr)
        self.nnc("plot", *target, "-o", "a.svg")
        self.assertIn("[5, 77]", self.read("a.svg"))

    def test_mistakes(self) -> None:
        self.write("none.csv", "")
        for box, words in (
            ("[2, 1]", "is empty"),
            ("[[0, 1]]", "1 interval, but the network has 2 inputs"),
            ("[1, 2, 3]", "a domain is [a, b]"),
            ("[0, x]", "in the domain"),
            ("none.csv", "holds no points"),
            ("0,1", "file of points"),
        ):
            self.assert_refused(words, "run", "-e", "relu(2)", "--domain", box, "--at", "0,0")


class RoundedEnds(DomainTest):
    def test_a_point_is_within_the_claim_or_outside_the_domain(self) -> None:
        self.write(
            "user.nn",
            "export net f approximates x => 0 on [0, 0.1] within 0 = "
            "relu(1) @ affine([[1]], [-0.1])\n",
        )
        for point, *target in (
            ("0.1", "-e", "approx(x => sqrt(0.1 - x), [0, 0.1], 1e-2)"),
            ("0.1", "user.nn"),
            ("0.1,0.1", "-e", "approx((x, y) => x + sqrt(0.1 - y), [0, 0.1], 1e-2)"),
        ):
            end = point.split(",")[0]
            self.assertGreater(Fraction(single(float(end))), Fraction(end))
            done = self.nnc("run", *target, "--io", "f32", "--at", point)
            self.assertIn("outside the domain", done.stderr)

    def test_approx_reaches_an_end_typed_in_f32(self) -> None:
        end = single(0.999)
        for point, formula, box, value in (
            ("0.999", "x => 1 / (1 - x)", "[0.99, 0.999]", 1 / (1 - end)),
            ("0.999,0.999", "(x, y) => 1 / (1 - x) + y", "[0.99, 0.999]", 1 / (1 - end) + end),
        ):
            target = ("-e", f"approx({formula}, {box}, 1e-3)", "--io", "f32")
            done = self.nnc("run", *target, "--at", point)
            self.assertEqual(done.stderr, "")
            self.assertAlmostEqual(float(done.stdout), value, delta=1e-3)
            self.assertIn(box, self.line("domain", *target))

    def test_an_end_that_can_be_proved_stays(self) -> None:
        done = self.nnc("run", "-e", "approx(x => exp(x), [0, 0.1], 1e-3)", "--at", "0.1")
        self.assertEqual(done.stderr, "")

    def test_a_report_does_not_round_outward(self) -> None:
        for box, shown in (("[0, 0.9999999]", "[0, 0.9999999]"), ("[0, 2/3]", "[0, 0.666666]")):
            self.assertIn(shown, self.line("domain", "-e", "relu(1)", "--domain", box))


class Exports(DomainTest):
    def test_a_default_domain_is_not_stated(self) -> None:
        for name in ("a.nnet", "a.onnx"):
            self.export("2 * relu(1)", name)
            self.assertEqual(self.values("5", name), [10])
            self.assertIn("the default", self.line("domain", name))
            self.export("2 * relu(1)", name, "--domain", "[0, 3]")
            self.assertEqual(self.line("domain", name), "[0, 3] (its own)")

    def test_infinite_limits(self) -> None:
        rows = "".join("0," * i + "1," + "0," * (3 - i) + "\n" for i in range(4))
        header = "1,4,4,4,\n4,4,\n0,\n-inf,-Infinity,2,2,\ninf,3,inf,3,\n0,\n0,\n"
        self.write("a.nnet", header + rows + "0,\n" * 4)
        self.assertEqual(self.values("-9,-9,-9,-9", "a.nnet"), [-9, -9, 2, 2])
        self.assertEqual(self.values("9,9,9,9", "a.nnet"), [9, 3, 9, 3])
        self.assertIn("[-1, 1]^3 x [2, 3] (", self.line("domain", "a.nnet"))

    def test_long_lines(self) -> None:
        draw = random.Random(1)
        weights = [single(draw.gauss(0, 0.02)) for _ in range(784)]
        self.assertNotIn("warning", self.export(f"affine([{weights}])", "a.nnet", "--io", "f32"))
        longest = max(self.read("a.nnet").splitlines(), key=len)
        self.assertLess(len(longest), 10239)
        self.assertEqual([single(float(w)) for w in longest.split(",")[:-1]], weights)
        self.assertIn("C++ reader", self.export(f"affine([{weights}])", "a.nnet"))

    def test_a_property_has_no_signed_numeral(self) -> None:
        self.export("square(3, 2)", "a.vnnlib")
        self.assertIn("(assert (>= X_0 (- 2.0)))", self.read("a.vnnlib"))
        self.assertIsNone(re.search(r"-\d", self.read("a.vnnlib")))


class Tolerances(DomainTest):
    def setUp(self) -> None:
        super().setUp()
        self.export("affine([[1]])", "id.onnx", "--io", "f32")

    def assert_near(self, point: str, expression: str, *expected: float) -> None:
        with self.subTest(expression):
            for value, right in zip(self.values(point, "-e", expression), expected, strict=True):
                self.assertTrue(math.isclose(value, right, rel_tol=1e-3), (value, right))

    def test_a_construction_around_a_model(self) -> None:
        self.assert_near("0.125", f"{FOLDED_THIRD} @ {MODEL}", 2 / 3)
        self.assert_near("0.125", f"{MODEL} @ {FOLDED_THIRD}", 2 / 3)
        self.assert_near("0.125", f"1e-30 * {FOLDED_THIRD} @ {MODEL}", 2e-30 / 3)
        self.assert_near("0.125", f"1e20 * {FOLDED_THIRD} @ {MODEL}", 2e20 / 3)
        self.assert_near("0.125", f"merge(align([{FOLDED_THIRD}, {MODEL}]))", 2 / 3, 0.125)
        self.assert_near("0.3", f"clamp(1, -1e9, 1e9) @ {MODEL}", 0.3)

    def test_a_construction_that_no_sample_reaches(self) -> None:
        target = ("-e", f"{FOLDED_THIRD} @ {MODEL}", "--domain", "[-1e6, 0]")
        self.assertNotIn("none", self.line("tolerance", *target))
        self.assertIn("none", self.line("tolerance", "-e", f"relu(1) @ {MODEL}", *target[2:]))

    def test_outputs_of_very_different_sizes(self) -> None:
        tiny_fold, tiny_line = f"1e-40 * {FOLDED_THIRD}", "1e-60 * relu(1)"
        self.assert_near("0.125", f"merge(align([{tiny_fold}, relu(1)]))", 2e-40 / 3, 0.125)
        self.assert_near("0.125", f"merge(align([{FOLDED_THIRD}, {tiny_line}]))", 2 / 3, 1.25e-61)

    def test_a_tiny_term_of_a_sum(self) -> None:
        late = "relu(1) @ affine([[1]], [-0.9])"
        self.assert_near("0.125", f"sum(align([1e-30 * {FOLDED_THIRD}, {late}]))", 2e-30 / 3)

    def test_a_scaled_claim(self) -> None:
        part, point, value = "product(64, 2, 1e-3)", ",".join(["1.01"] * 64), 1.01**64
        self.export("affine([[1e-30]])", "tiny.onnx")
        for scaled in ("1e-30 *", "affine([[1e-30]]) @", 'load("tiny.onnx") @'):
            self.assert_near(point, f"{scaled} {part}", 1e-30 * value)
        both = f"merge(align([{part}, select(64, [1]) - select(64, [2])]))"
        self.assert_near(point, f"affine([[1e-30, 1]]) @ {both}", 1e-30 * value)

    def test_usual_wrappers_leave_a_model_in_its_type(self) -> None:
        draw = random.Random(2)
        layers = [
            [[round(draw.gauss(0, 0.5), 3) for _ in range(8)] for _ in range(8)] for _ in range(12)
        ]
        deep = " @ relu(8) @ ".join(f"affine({layer})" for layer in layers)
        self.export(deep, "deep.onnx", "--io", "f32", "--tolerance", "1")
        model = 'load("deep.onnx")'
        for wrapped in (
            model,
            f"1e-9 * {model}",
            f"clamp(8, -10, 30) @ (40 * {model}) @ copies(affine([[1/20]], [-1]), 8)",
            f"maximum(8) @ (({model} + 3 * {model}) / 4)",
        ):
            with self.subTest(wrapped):
                self.assertEqual(self.line("arithmetic", "-e", wrapped), "f32 (the I/O type)")


if __name__ == "__main__":
    unittest.main()
