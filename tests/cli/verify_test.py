"""nnc verify and check on properties: VNN-LIB files, `satisfies`, and proved ranges."""

import csv
import json
import os
import random
import re
import unittest
from fractions import Fraction
from itertools import pairwise
from pathlib import Path
from typing import Any

from harness import CommandTest

# (relu(a + b), relu(a - b))
NETWORK = ("-e", "relu(2) @ affine([[1, 1], [1, -1]])")
DECLARED = "".join(f"(declare-const {name} Real)\n" for name in ("X_0", "X_1", "Y_0", "Y_1"))
SQUARE = DECLARED + "(assert (and (<= -1 X_0) (<= X_0 1) (>= X_1 (- 1.0)) (>= 1e0 X_1)))\n"
SECOND = """(vnnlib-version <2.0>)
(declare-network f (declare-input X float32 [1, 2]) (declare-output a real [])
  (declare-output b real [1]))
(assert (and (<= -1.0 X[0, 0]) (<= X[0, 0] 1.0) (== X[0, 1] 0.25)))
"""
CLAUSES = """\
let satisfies = 2
export net pilot on [-1, 1]
  satisfies (x: list, y: list) => abs(y[1]) <= 2.1 and (x[1] < 0.5 or y[2] >= -0.6)
  satisfies (x: list, y: list) => y[1]^2 + y[2]^2 <= 2.01 * satisfies
  satisfies (x: list, y: list) => all(y[i] <= 1.999 for i in 1..2)
  satisfies (x: list, y: list) => if x[1] > 0 then sin(y[1]) > -0.9 else y[2] < 1.01
  = affine([[1, 1], [1, -1]])
net ramp(a = 2) on [-a, a] satisfies (x, y) => y >= 0 and y <= 2 = relu(1)
net circle on [0, pi] satisfies (x, y) => y <= pi = relu(1)
net homeless satisfies (x, y) => y <= 1 = relu(1)
net spike on [0, 1] satisfies (x: list, y: list) => y[1] <= 0.01
  = relu(1) @ affine([[-2 for i in 1..20]], [1]) @ relu(20) @ copies(affine([[1], [-1]]), 10)
    @ diagonal(1, [-mod(5 * i, 13) / 13 for i in 1..10])
"""


class VerifyTest(CommandTest):
    def answer(self, text: str, *options: str, status: int = 0) -> list[str]:
        self.write("p.vnnlib", text)
        return self.nnc("verify", *NETWORK, "p.vnnlib", *options, status=status).stdout.splitlines()

    def described(self, *arguments: str, status: int = 0) -> Any:
        return json.loads(self.nnc("verify", "--json", *arguments, status=status).stdout)[0]

    def test_safe_properties(self) -> None:
        for unsafe in (
            "(>= (+ Y_0 Y_1) 2.001)",
            "(and (>= Y_0 1.1) (>= Y_1 1.1))",
            "(or (< Y_0 0) (> (* 0.5 Y_1) 1.01))",
            "(not (=> (<= X_0 -0.01) (<= (- Y_0 (/ X_1 2)) 0.51)))",
            "(and (or (<= X_0 -0.9) (<= X_1 -0.9)) (>= Y_0 0.2))",
        ):
            lines = self.answer(SQUARE + f"(assert {unsafe})")
            self.assertEqual(lines, ["unsat", "; also proved for the compiled code, in f64"])
        self.assertEqual(self.answer(SQUARE + "(assert (> X_0 2))")[0], "unsat")
        self.assertEqual(self.answer(SECOND + "(assert (> (- a b[0]) 0.501))")[0], "unsat")

    def test_the_point_is_a_counterexample_as_printed(self) -> None:
        lines = self.answer(
            SQUARE + "(assert (and (> Y_0 0.7) (< Y_0 0.70001) (> Y_1 1)))", status=1
        )
        self.assertEqual(lines[0], "sat")
        point = {
            name: Fraction(v) for name, v in re.findall(r"\((\w+) ([^ ()]+)\)", "".join(lines))
        }
        total = point["X_0"] + point["X_1"]
        self.assertTrue(Fraction("0.7") < total < Fraction("0.70001"))
        self.assertTrue(point["X_0"] - point["X_1"] > 1 and point["X_0"] <= 1)
        self.assertAlmostEqual(point["Y_0"], total, places=15)
        lines = self.answer(SECOND + "(assert (>= a 1.25))", status=1)
        self.assertEqual(
            lines[1:5], ["((X[0,0] 1)", " (X[0,1] 0.25)", " (a 1.25)", " (b[0] 0.75))"]
        )

    def test_many_inputs_get_one_pass(self) -> None:
        text = "(declare-const Y_0 Real)" + "".join(
            f"(declare-const X_{i} Real) (assert (and (< 0 X_{i}) (< X_{i} 1)))" for i in range(100)
        )
        # The sum of |x - 1/2|.
        halves = "copies(affine([[1], [-1]], [-0.5, 0.5]), 100)"
        bends = f"affine([[1 for i in 1..200]]) @ relu(200) @ {halves}"
        for unsafe, result in (
            ("(> Y_0 50.1)", "unsat"),
            ("(> Y_0 49.9)", "sat"),
            ("(> Y_0 50)", "unsat"),
        ):
            self.write("p.vnnlib", f"{text} (assert {unsafe})")
            done = self.nnc("verify", "-e", bends, "p.vnnlib", status=int(result == "sat"))
            self.assertEqual(done.stdout.split()[0], result)

    def test_rounding_can_break_what_the_exact_network_keeps(self) -> None:
        self.write("p.vnnlib", SQUARE + "(assert (>= (- Y_0 X_0) 0.0001))")
        shifted = ("-e", "diagonal(1, [-1e5, 0]) @ relu(2) @ diagonal(1, [1e5, 0])", "p.vnnlib")
        for precision, carried in (("f64", True), ("f32", False)):
            found = self.described(*shifted, "--precision", precision)
            self.assertEqual((found["result"], found["compiled"]), ("unsat", carried))

    def test_ties_are_decided_exactly(self) -> None:
        for unsafe, result in (
            ("(> (+ Y_0 Y_1) 2)", "unsat"),
            ("(> (+ X_0 X_1) Y_0)", "unsat"),
            ("(and (>= (* 3 X_1) 1) (> (+ Y_1 (/ 1 3)) 1))", "unsat"),
            ("(and (>= X_1 X_0) (> Y_1 0))", "unsat"),
            ("(and (>= (* 3 Y_0) 1) (<= (* 3 Y_0) 1) (>= (* 7 Y_1) 1) (<= (* 7 Y_1) 1))", "sat"),
            ("(and (>= (* 3 Y_0) 1) (< (* 3 Y_0) 1))", "unsat"),
        ):
            lines = self.answer(SQUARE + f"(assert {unsafe})", status=int(result == "sat"))
            self.assertEqual(lines[0], result, unsafe)

    def test_a_timeout_says_what_is_left(self) -> None:
        lines = self.answer(SQUARE + "(assert (> (- X_0 Y_0) (- X_1)))", "--timeout", "1e-6")
        self.assertEqual(lines[0], "unknown")
        self.assertRegex(lines[1], r"% of \[-1, 1\]\^2 is left")
        self.assert_refused("positive", "verify", *NETWORK, "--timeout", "0", status=2)

    def test_mistakes_in_a_file(self) -> None:
        choices = "(assert (or (> Y_0 1) (> Y_1 1)))" * 17
        for words, text in (
            ("p.vnnlib:6:13: error: 'Y_2' is not declared", SQUARE + "(assert (<= Y_2 0))"),
            ("which has 2 inputs", "(declare-const X_2 Real)"),
            ("declared twice", DECLARED * 2),
            ("input 1, counted from 0, has no lower bound", SQUARE.replace("(>= X_1 (- 1.0))", "")),
            ("only linear terms", SQUARE + "(assert (<= (* Y_0 Y_1) 0))"),
            ("divides by zero", SQUARE + "(assert (<= (/ Y_0 0) 0))"),
            ("but the file ends", SQUARE + "(assert (<= Y_0"),
            ("expected an assertion", ""),
            ("limit of 200 levels", SQUARE + "(assert " + "(not " * 300),
            ("limit of 8192 bits", SQUARE + "(assert (<= Y_0 1e9999))"),
            ("limit of 100000 cases", SQUARE + choices),
            ("must be below 2", SECOND + "(assert (<= X[0, 2] 0))"),
            ("takes 2 indices", SECOND + "(assert (<= X[0] 0))"),
            ("which has 2 outputs", SECOND.replace("real [1]", "real [2]")),
            ("of one network", SECOND + "(declare-network g)"),
        ):
            self.write("p.vnnlib", text)
            self.assert_refused(words, "verify", *NETWORK, "p.vnnlib")

    def test_satisfies(self) -> None:
        self.write("s.nn", CLAUSES)
        found = json.loads(self.nnc("check", "--json", "s.nn", status=1).stdout)
        self.assertEqual(
            [each["verdict"] for each in found],
            ["proved", "proved", "refuted", "proved", "open", "open", "open", "refuted"],
        )
        point = json.loads(found[-1]["witness"].removeprefix("x = "))
        self.assertLess(sum(abs(x - 5 * i % 13 / 13) for i, x in enumerate(point, 1)), 0.495)
        for a, verdict, status in (("1.5", "proved", 0), ("2.001", "refuted", 1)):
            found = self.described("s.nn:ramp", "-D", f"a={a}", "--points", "9", status=status)
            self.assertEqual([found["verdict"], found["satisfies"][0]["verdict"]], [verdict] * 2)
        self.write("bad.nn", "net f on [0, 1] satisfies x => x > 0 = relu(1)")
        self.assertIn("inputs and the outputs", self.nnc("check", "bad.nn", status=1).stderr)

    def test_the_range_holds_a_grid_and_little_more(self) -> None:
        draw = random.Random(3)
        sizes = (2, 16, 16, 16, 2)
        maps = [
            f"affine({[[round(draw.gauss(0, 0.5), 3) for _ in range(n)] for _ in range(m)]}, "
            f"{[round(draw.gauss(0, 0.3), 3) for _ in range(m)]})"
            for n, m in pairwise(sizes)
        ]
        network = ("-e", " @ relu(16) @ ".join(reversed(maps)))
        grid = "".join(f"{i / 100},{j / 100}\n" for i in range(-100, 101) for j in range(-100, 101))
        self.write("grid.csv", grid)
        rows = csv.reader(self.nnc("run", *network, "grid.csv").stdout.splitlines())
        found = self.described(*network, "--points", "200", "--precision", "f32")
        for (low, high), column in zip(found["range"], zip(*rows, strict=True), strict=True):
            values = list(map(float, column))
            self.assertTrue(low <= min(values) and max(values) <= high)
            self.assertLess(high - low, 1.015 * (max(values) - min(values)))
        self.assertTrue(0 < found["rounding"]["worst"] < found["rounding"]["bound"])

    def test_reference_instances(self) -> None:
        folder = Path(os.environ.get("NNC_REFERENCE_DIR") or "/nonexistent") / "acasxu"
        if not (folder / "instances.csv").exists():
            self.skipTest("no reference data")
        for row in list(csv.DictReader((folder / "instances.csv").read_text().splitlines()))[::9]:
            files = (str(folder / row["network"]), str(folder / row["property"]))
            done = self.nnc("verify", *files, status=int(row["verdict"] == "sat"))
            self.assertEqual(done.stdout.split()[0], row["verdict"])


if __name__ == "__main__":
    unittest.main()
