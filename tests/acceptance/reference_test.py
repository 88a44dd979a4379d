"""The library against networks that were built elsewhere, in exact rationals."""

import json
import math
import os
import unittest
from fractions import Fraction
from pathlib import Path
from typing import Any

from pipeline import PipelineTest

REFERENCE = os.environ.get("NNC_REFERENCE_DIR")

# The parameters of a few, which are checked without the reference folder too.
PARAMS = {
    "multiply(1, 2)": 397,
    "product_tree(4, 2, 1e-3)": 273_299,
    "product(5, 3, 1e-2)": 51_971,
    "product(8, 2, 1e-3)": 50_225,
    "unit_size(product(4, 2, 1e-2))": 10_127,
    "periodic(cos, 5, 0.4)": 21_372,
    "periodic_product(sin, 4, 3.5, 0.1)": 1_953_836,
    "product(1000, 2, 1e-6)": 27_340_843_369,
    "product(10^6, 2, 1e-6)": 27_672_818_557_196_797_825,
}


class ReferenceTest(PipelineTest):
    def check_outputs(self, case: dict[str, Any]) -> None:
        points = [[Fraction(value) for value in point] for point in case["points"]]
        outputs = [[Fraction(value) for value in row] for row in case["outputs"]]
        target = "-e", case["expr"]
        # Networks with irrational weights are given to 12 digits, and the others to 40.
        digits = (1e-11, 1e-11) if "periodic" in case["expr"] else (0, 1e-38)
        self.assert_near(self.run_on(points, *target, "--exact"), outputs, *digits)
        self.assert_near(self.run_on(points, *target), outputs, 1e-7, 1e-9)

    @unittest.skipUnless(REFERENCE, "NNC_REFERENCE_DIR is not set")
    def test_every_case(self) -> None:
        cases = json.loads((Path(str(REFERENCE)) / "cases" / "networks.json").read_text())
        self.assertTrue(cases)
        for case in cases:
            with self.subTest(case["expr"]):
                measures = {name: int(case[name]) for name in ("depth", "params")}
                self.assert_cost(["-e", case["expr"]], case.get("layers"), **measures)
                if case.get("points"):
                    self.check_outputs(case)

    def test_parameters(self) -> None:
        for expression, params in PARAMS.items():
            with self.subTest(expression):
                self.assert_cost(["-e", expression], None, params=params)

    def test_products_that_plain_doubles_get_wrong(self) -> None:
        for expression, values in {
            "product(64, 2, 1e-3)": [1.99] * 63 + [1e-18],
            "unit_size(product(128, 2, 1e-3))": [1.01] * 128,
        }.items():
            with self.subTest(expression):
                point = [Fraction(value) for value in values]
                found = self.run_on([point], "-e", expression)
                self.assert_near(found, [[math.prod(point)]], 1.01e-3)


if __name__ == "__main__":
    unittest.main()
