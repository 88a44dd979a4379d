"""nnc cost: known formulas, and formulas pasted back beside the networks that they describe."""

import csv
import json
import unittest
from itertools import pairwise
from typing import Any

from harness import ROOT, CommandTest

MEASURES = ("inputs", "outputs", "depth", "width", "params", "neurons", "nonzeros", "size")
FAMILIES = """
net widen(i: nat): i -> i + 1 = affine([[1 / i for c in 1..i] for r in 1..i + 1]) @ relu(i)
net funnel(n: nat) = compose(widen(n + 1 - i) for i in 1..n)
net stair(n: nat) = compose(repeat(identity(1), i) @ repeat(relu(1), n - i) for i in 0..n)
net rungs(n: nat) = compose(repeat(identity(1), i) @ repeat(relu(1), i) for i in 0..n)
net ramp(n: nat) requires n >= 1 = parallel(extend(repeat(relu(1), i), n + 1) for i in 1..n)
net crossed(n: nat, m: nat)
  = parallel(repeat(relu(1), n) @ repeat(identity(1), m),
             repeat(identity(2), m) @ repeat(relu(2), n))
net residual(f: net, k: nat) requires depth(f) >= 2, inputs(f) == outputs(f)
  = repeat(f + extend(identity(inputs(f)), depth(f)), k)
net after(f: net, g: net) requires inputs(f) == outputs(g) = f @ g
net beside(f: net, g: net) requires depth(f) == depth(g) = parallel(f, copies(g, 2))
net tower(n: nat): 1 -> 1 = if n == 0 then identity(1) else relu(1) @ tower(n - 1)
"""
NETWORKS = ("3 * eye(1)", "identity(1)", "square(2, 3)", "sawtooth(7, 1/4)")
MEMBERS: dict[str, list[dict[str, object]]] = {
    "funnel": [{"n": n} for n in (1, 2, 7)],
    "stair": [{"n": n} for n in (0, 1, 4)],
    "rungs": [{"n": n} for n in (0, 1, 4)],
    "ramp": [{"n": n} for n in (1, 2, 5)],
    "crossed": [{"n": n, "m": m} for n in (0, 1, 3) for m in (0, 1, 2)],
    "residual": [{"f": f, "k": k} for f in NETWORKS[1:] for k in (0, 1, 3)],
    "after": [{"f": f, "g": g} for f in NETWORKS for g in NETWORKS],
    "beside": [{"f": f, "g": f"extend(2 * eye(2), depth({f}))"} for f in NETWORKS],
    "halve_size": [{"f": f} for f in (*NETWORKS, "multiply(1, 2)", "identity(3)")],
    "extend": [{"f": f, "L": f"depth({f}) + {more}"} for f in NETWORKS for more in (0, 2)],
    "scale": [{"beta": beta, "L": 3} for beta in (-8, 0.1)] + [{"beta": 1, "L": 0}],
    "maximum": [{"d": d} for d in (1, 2, 5, 8)],
    "takagi": [{"cs": "[1/2]"}, {"cs": "[1, -3, 1/4]"}],
    "product_tree": [{"k": k, "R": 1.5, "eps": 0.01} for k in (1, 2, 4)],
    "product": [
        {"d": d, "R": 3, "eps": 0.1, "gamma": 0.5, "beta": beta}
        for d in (1, 2, 5)
        for beta in (1, 5)
    ],
}


class CostTest(CommandTest):
    def cost(self, *arguments: str) -> Any:
        (report,) = json.loads(self.nnc("cost", "--json", *arguments).stdout)
        return report

    def test_the_papers_formulas(self) -> None:
        square = self.cost("-e", "square")
        self.assertEqual(square["params"]["formula"], "20*N + 6*ceil(log2(R)) + 15")
        self.assertEqual(square["size"], {"relation": "<=", "formula": "4", "value": None})
        self.assertEqual(
            square["layers"],
            [["1", "1"], ["2", "2"], ["4", "N"], ["2", "ceil(log2(R)) + 1"], ["1", "1"]],
        )
        self.assertEqual(
            self.cost("-e", "pair_products")["params"]["formula"],
            "N*(144*d^2 + 12*d) + ceil(log2(R))*(36*d^2 + 6*d) + 162*d^2 + 37*d",
        )
        product = self.cost("-e", "product", "-D", "R=2", "-D", "gamma=1", "-D", "beta=1")
        self.assertEqual(product["params"]["growth"], "d^3 + d^2*log2(1/eps)")

    def test_formulas_paste_back(self) -> None:
        self.write("families.nn", FAMILIES)
        checks = [FAMILIES]
        for name, members in MEMBERS.items():
            own = f"net {name}(" in FAMILIES
            report = self.cost(f"families.nn:{name}") if own else self.cost("-e", name)
            parameters = ", ".join(members[0])
            for measure in MEASURES:
                row = report[measure]
                relation = {"=": "==", "<=": "<="}[row["relation"]]
                if measure in ("depth", "params", "neurons"):
                    self.assertEqual(relation, "==", name)
                checks.append(f"let {name}_{measure}({parameters}) = {row['formula']}")
                for member in members:
                    values = ", ".join(map(str, member.values()))
                    checks.append(
                        f"assert {measure}({name}({values})) {relation} {name}_{measure}({values})"
                    )
        self.write("pasted.nn", "\n".join(checks))
        self.nnc("check", "pasted.nn")

    def test_named_parts_paste_back(self) -> None:
        lines = self.nnc("cost", "-e", "product", "--exact").stdout.splitlines()
        (formula,) = (line.split(" = ", 1)[1] for line in lines if line.startswith("  params"))
        self.assertTrue(formula.startswith("let k = ceil(log2(d)) in "))
        self.write(
            "pasted.nn",
            f"let count(d, R, eps, gamma, beta) = {formula}\n"
            "assert count(11, 3, 0.01, 1, 2) == params(product(11, 3, 0.01, 1, 2))",
        )
        self.nnc("check", "pasted.nn")

    def test_short_bounds_paste_back(self) -> None:
        text = self.nnc("cost", "-e", "product").stdout
        self.assertLess(len(text), 2000)
        self.assertIn("(ensures, proved)", text)
        checks, measure = [], ""
        for line in text.splitlines()[1:]:
            measure = line[:10].strip() or measure
            if line[10:].lstrip().startswith("<=") and measure in MEASURES:
                bound = line.split("<=", 1)[1].removesuffix("(ensures, proved)")
                checks += [
                    f"assert let d = {d} in let R = 3 in let eps = {eps} in let gamma = 1 in "
                    f"let beta = {beta} in {measure}(product(d, R, eps, gamma, beta)) <= ({bound})"
                    for d, eps, beta in ((1, 0.9, 1), (2, 0.9, 1), (5, 1e-9, 4), (17, 0.5, 1))
                ]
        self.assertGreater(len(checks), 16)
        self.write("pasted.nn", "\n".join(checks))
        self.nnc("check", "pasted.nn")

    def test_long_latex_is_broken(self) -> None:
        lines = self.nnc("cost", "-e", "product", "--latex", "--exact").stdout.splitlines()
        self.assertLess(max(map(len, lines)), 400)
        for line in lines:
            self.assertEqual(
                line.count("{") - line.count("\\{"), line.count("}") - line.count("\\}")
            )
            self.assertEqual(line.count("\\left"), line.count("\\right"))

    def test_a_sweep_is_a_table(self) -> None:
        table = self.nnc("cost", "-e", "unit_square", "--sweep", "N=1..3").stdout
        for n, row in zip((1, 2, 3), csv.DictReader(table.splitlines()), strict=True):
            self.assertEqual((int(row["N"]), int(row["params"])), (n, 20 * n - 7))
            self.assertEqual((float(row["error"]), row["standing"]), (4.0 ** -(n + 1), "proved"))
        table = self.nnc("cost", "-e", "identity", "--sweep", "d=[2, 10^9]").stdout
        small, huge = csv.DictReader(table.splitlines())
        self.assertEqual((small["nonzeros"], small["error"], small["bounds"]), ("8", "", ""))
        self.assertEqual(huge["nonzeros"], "4000000000")
        self.write("third.nn", "export net f(n: nat) = affine([[n / 3]])")
        table = self.nnc("cost", "third.nn", "--sweep", "n=[1, 3]").stdout
        self.assertEqual(
            [row["bounds"] for row in csv.DictReader(table.splitlines())], ["size", ""]
        )
        self.assert_refused("--sweep takes", "cost", "-e", "identity", "--sweep", "d")

    def test_huge_networks_are_counted_exactly(self) -> None:
        report = self.cost("-e", "product(10^6, 2, 1e-6)")
        self.assertEqual(report["params"]["formula"], "27672818557196797825")
        self.assertEqual(len(report["layers"]), 83)
        self.assertEqual(report["size"]["relation"], "<=")
        self.write("families.nn", FAMILIES)
        n = 10**9
        report = self.cost("families.nn:funnel", "-D", f"n={n}")
        self.assertEqual(report["neurons"]["formula"], str(n * (n + 1) // 2))
        # Periods 2 and 3 side by side: widths 4, 2, 3, 3, 3, 2, over and over.
        two, three = "relu(1) @ identity(1)", "relu(1) @ relu(1) @ identity(1)"
        report = self.cost("-e", f"parallel(repeat({two}, 3 * {n}), repeat({three}, 2 * {n}))")
        self.assertEqual(report["neurons"]["formula"], str(17 * n))
        self.assertEqual(report["width"]["value"], 4)

    def test_long_irregular_generators(self) -> None:
        part = "repeat(identity(1), mod(i, 3)) @ repeat(relu(1), mod(i, 2))"
        widths = [w for i in range(1, 6001) for w in [2] * (i % 3) + [1] * (i % 2)]
        layers = [1, *reversed(widths), 1]
        report = self.cost("-e", f"compose({part} for i in 1..6000)")
        self.assertEqual(report["params"]["value"], sum((a + 1) * b for a, b in pairwise(layers)))

    def test_long_fractions_are_shown_rounded_up(self) -> None:
        self.assertIn("size    <= 3.1416\n", self.nnc("cost", "-e", "affine([[pi]])").stdout)
        self.assertIn("size     = 1/3\n", self.nnc("cost", "-e", "affine([[1/3]])").stdout)

    def test_defaults_give_numbers(self) -> None:
        example = str(ROOT / "examples" / "polynomial.nn")
        free, bound = self.cost(example), self.cost(example, "-D", "degree=6", "-D", "N=10")
        self.assertEqual(free["depth"]["formula"], "degree*(N + 8) + 1")
        for measure in MEASURES:
            self.assertEqual(free[measure]["value"], bound[measure]["value"])

    def test_a_recursion_is_solved_or_asks_for_its_parameter(self) -> None:
        self.write("families.nn", FAMILIES)
        self.assertEqual(self.cost("families.nn:tower")["depth"]["formula"], "n + 2")
        self.write(
            "hail.nn",
            "export net hail(n: nat): 1 -> 1 = if n <= 1 then eye(1)"
            " else relu(1) @ hail(if mod(n, 2) == 0 then n / 2 else 3*n + 1)",
        )
        row = self.cost("hail.nn")["depth"]
        self.assertEqual((row["formula"], row["note"]), (None, "no formula: needs -D n"))
        self.assertEqual(self.cost("families.nn:tower", "-D", "n=3")["depth"]["value"], 5)

    def test_tangled_widths_get_an_answer(self) -> None:
        self.write(
            "tangled.nn",
            """net map(rows, columns, c) =
              affine([[if r == k + 1 then c else 0 for k in 1..columns] for r in 1..rows],
                     [mod(3, c) for r in 1..rows])
            net part(n, i) = map(abs(i - 2) + 1, ceil(n / 3), n) @ relu(ceil(n / 3))
              @ map(ceil(n / 3), max(1, 4 - i), i) @ identity(max(1, 4 - i))
              @ map(max(1, 4 - i), 1, n)
            export net f(n: nat) requires n >= 1 =
              let g = merge(part(n, i) for i in 1..ceil(log2(n + 2))) in
              extend(g, depth(g) + n - 1)""",
        )
        self.assertIn("depth", self.cost("tangled.nn"))
        self.assertEqual(self.cost("tangled.nn", "-D", "n=5")["depth"]["value"], 7)

    def test_an_endless_point_is_not_run(self) -> None:
        deep = "-e", "repeat(affine([[-1/2]], [1]) @ relu(1), 10^12)"
        for command in [("run", "--at", "1"), ("bench",), ("plot", "-o", "deep.svg")]:
            self.assert_refused("one point takes about", *command, *deep)
        self.nnc("build", *deep, "-o", "deep.o")
        slow = "repeat(affine([[-1/2]], [1]) @ relu(1), 10^8)"
        self.assert_refused("give --samples", "plot", "-e", slow, "-o", "slow.svg")

    def test_refusals(self) -> None:
        self.assert_refused("not both", "cost", "-e", "square", "--json", "--latex", status=2)
        self.assert_refused("bits", "cost", "-e", "relu(2^2^2^2^2^2)")
        self.assert_refused("MB to build", "run", "-e", "product(10^6, 2, 1e-6)", "--at", "1")


if __name__ == "__main__":
    unittest.main()
