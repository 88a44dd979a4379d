"""What is not proved says so wherever it appears."""

import json
import unittest

from harness import CommandTest

LEMMA, CLAIMED = "open: a paper's lemma, not proved by nnc", "open: claimed, not proved"
# A definition, and its standing as a word and as text.
CASES = (
    ("approximates x => x^2 on [0, 1] within 0.1 = unit_square(2)", "claimed", CLAIMED),
    ("= unit_square(2)", "lemma", LEMMA),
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
                self.assertIn(f"({text}; ", self.nnc("build", "f.nn", "-o", "f.o").stderr)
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

    def test_a_counterexample_refutes(self) -> None:
        self.write("f.nn", "export net f approximates x => 0 on [0, 1] within 0.5 = relu(1)\n")
        (found,) = json.loads(self.nnc("verify", "f.nn", "--json", status=1).stdout)
        self.assertEqual(found["verdict"], "refuted")


if __name__ == "__main__":
    unittest.main()
