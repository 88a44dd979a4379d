"""What is not proved says so wherever it appears."""

import json
import unittest

from harness import CommandTest

LEMMA, CLAIMED = "open: a paper's lemma, not proved by nnc", "open: claimed, not proved"
# A definition, and its standing as a word and as text. No enclosure proves the first.
CASES = (
    (
        "approximates x => x * (sin(x)^2 + cos(x)^2) on [0, 1] within 0 = relu(1)",
        "claimed",
        CLAIMED,
    ),
    ("approximates x => x^2 on [0, 1] within 0.1 = unit_square(2)", "proved", "proved"),
    ("= approx(x => x^2, [[0, 1]], 0.1)", "proved", "proved"),
)
PROGRAM = """#include "f.h"
int main(void) {{
    return nn_f_info.abi_version != 2 || nn_f_info.approximation_standing != NN_{} ||
           NN_F_APPROXIMATION_PROVED != {};
}}
"""


class Standings(CommandTest):
    def test_every_output_gives_the_standing(self) -> None:
        for definition, word, text in CASES:
            with self.subTest(word):
                self.write("f.nn", f"export net f {definition}\n")
                self.assertIn(f"({text})", self.nnc("cost", "f.nn").stdout)
                self.assertIn(f"\\text{{({text})}}", self.nnc("cost", "f.nn", "--latex").stdout)
                picture = self.nnc("plot", "f.nn", "-o", "-").stdout
                self.assertIn(f"({text})", picture.replace("&apos;", "'"))
                for model in ("f.onnx", "f.nnet"):
                    self.nnc("build", "f.nn", "-o", model)
                    self.assertIn(f"({text})".encode(), self.files()[model])
                report = self.nnc("build", "f.nn", "-o", "f.o").stderr
                self.assertRegex(report, rf"claim .*\({text}[;)]")
                self.assertIn(f"bound is {text}.", self.read("f.h"))
                self.write("main.c", PROGRAM.format(word.upper(), int(word == "proved")))
                self.call("cc", "main.c", "f.o", "-o", "main")
                self.call("./main")

    def test_a_search_that_finds_nothing_proves_nothing(self) -> None:
        for definition, word, _ in CASES:
            with self.subTest(word):
                self.write("f.nn", f"export net f {definition}\n")
                verdict = "proved" if word == "proved" else "open"
                verify = ("verify", "f.nn", "--points", "50")
                (found,) = json.loads(self.nnc(*verify, "--json").stdout)
                self.assertEqual((found["verdict"], found["ok"]), (verdict, True))
                shown = self.nnc(*verify).stdout.split()[1]
                self.assertEqual(shown, "ok" if word == "proved" else "open")
                (cost,) = json.loads(self.nnc("cost", "f.nn", "--json").stdout)
                self.assertEqual(cost["error"]["verdict"], verdict)
                self.assertEqual(cost["error"]["standing"], word)

    def test_a_proof_stands_no_higher_than_its_parts(self) -> None:
        self.write(
            "f.nn",
            "export net f(d: nat) requires d >= 2\n"
            "  approximates (x: list) => 3 * prod(x) on [-2, 2] within 0.3\n"
            "  = 3 * product(d, 2, 0.1)\n",
        )
        self.assertIn(f"({LEMMA})", self.nnc("cost", "f.nn").stdout)
        self.assertIn("(proved)", self.nnc("cost", "f.nn", "-D", "d=3").stdout)
        self.assertIn("from the claim of 'product'", self.nnc("check", "f.nn").stdout)

    def test_a_counterexample_refutes(self) -> None:
        self.write("f.nn", "export net f approximates x => 0 on [0, 1] within 0.5 = relu(1)\n")
        (found,) = json.loads(self.nnc("verify", "f.nn", "--json", status=1).stdout)
        self.assertEqual(found["verdict"], "refuted")


class LooseBounds(CommandTest):
    def report(self, depth: int, *options: str) -> dict[str, list[str]]:
        # Each layer is a rotation, but the absolute values of its weights grow by 1.4.
        net = f"repeat(affine([[0.6, -0.8], [0.8, 0.6]]) @ tanh_layer(2), {depth})"
        done = self.nnc("build", "-e", net, "--io", "f32", *options, "-o", "f.o")
        return {line.split()[0]: line.split()[1:] for line in done.stderr.splitlines()}

    def test_the_advised_option_proves_the_advised_bound(self) -> None:
        for depth, option in ((45, "f64"), (110, "--tolerance")):
            with self.subTest(depth):
                loose = self.report(depth, "--precision", "f32")
                self.assertLess(float(loose["measured"][0]), 1e-4)
                self.assertEqual(loose["measured"][-2:], ["(not", "proved)"])
                advice = loose["tighter"]
                self.assertIn(option, advice)
                proves = advice.index("proves")
                tight = self.report(depth, *advice[:proves])
                self.assertEqual(tight["rounding"][2], advice[proves + 3].rstrip(","))
                self.assertNotIn("measured", tight)


class Hypotheses(CommandTest):
    def error(self, expression: str, *options: str) -> dict[str, str]:
        (cost,) = json.loads(self.nnc("cost", "-e", expression, "--json", *options).stdout)
        return dict(cost["error"])

    def test_proved_hypotheses_give_a_lemma(self) -> None:
        for g in (
            "sin",
            "cos",
            "x => 1",
            "x => sin(x)/2 + cos(2*x)/4",
            "x => abs(sin(x))",
            "x => sin(x)^2",
            "x => sin(x) * cos(x)",
            "x => 2 * abs(sin(x/2))",
            "x => sin(x + sin(x)) / 2",
            "x => abs(mod(x + pi, 2*pi) - pi)",
            "x => min(1/2, max(0, cos(x)))",
            "x => 1 / (2 + cos(x))",
            "x => sqrt(2 + sin(x))",
            "x => tanh(sin(x)) / 2 + exp(cos(x)) / 4",
            "x => sum(sin(k*x) / k^2 for k in 1..4) / 3",
        ):
            with self.subTest(g):
                family = self.error("periodic", "-D", f"g={g}", "-D", "C=6")
                self.assertEqual(family["standing"], "lemma")
                self.assertEqual(self.error(f"periodic({g}, 2, 0.1)")["standing"], "proved")

    def test_what_samples_miss_is_never_a_lemma(self) -> None:
        for g in (
            "x => sin(x) + max(0, x - 100)",  # periodic only where it is sampled
            "x => sin(x) + mod(x, 2*pi) / 2^80",  # it jumps
            "x => sin(x) / 2 + sin(x / 2) / 2^80",  # its period is 4 pi
            "x => sin(x) / 2 + sin(x / 2)^3 / 2^80",
            "x => sin(x) / 2 + x * sin(x) / 2^90",
            "x => sin(x) + (if mod(x, 2*pi) == 1 then 1 else 0)",
            "x => sin(x) / 2 + floor(sin(x) + 2^-60) / 2^80",
            "x => sin(x) / 2 + max(0, 1 - 2^60 * abs(mod(x, 2*pi) - 1.2345))",
        ):
            for call in (
                "periodic({}, n + 1, 0.1)",
                "halve_size(periodic_sum({}, n + 1, 0, 1, 0.1))",
            ):
                with self.subTest(call.format(g)):
                    error = self.error("(n: nat) => " + call.format(g))
                    self.assertEqual(error["standing"], "claimed")
                    self.assertIn("g has", error["assumes"])

    def test_a_narrow_spike_is_refused(self) -> None:
        g = "x => cos(x) + max(0, 1 - 2000 * abs(mod(x, 2*pi) - 2.5012))"
        for call in (f"periodic({g}, 1, 0.1)", f"periodic_product({g}, 2, 2, 0.1)"):
            self.assert_refused("no steeper than 1, but that fails at x = 2.50", "cost", "-e", call)

    def test_rounded_weights_are_not_those_of_the_lemma(self) -> None:
        # The second is off by 2^-256 or so, far more than it claims.
        self.assertEqual(self.error("square(100, pi)")["standing"], "proved")
        self.assert_refused("is false", "cost", "-e", "square(200, pi)")
        self.assertEqual(self.error("square(200, rational(pi, 64))")["standing"], "proved")

    def test_a_free_function_leaves_its_hypotheses_open(self) -> None:
        self.assertIn(
            "assumes  g has period 2*pi, slope", self.nnc("cost", "-e", "periodic").stdout
        )
        self.assertEqual(self.error("periodic_product")["standing"], "claimed")
        self.assertEqual(self.error("periodic", "-D", "g=sin")["standing"], "lemma")


if __name__ == "__main__":
    unittest.main()
