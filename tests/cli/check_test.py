"""nnc check: the three verdicts, their counts, and the exit status."""

import json
import unittest

from harness import ROOT, CommandTest

MIXED = """\
net chain(n: nat)
  ensures depth == n, depth == n + 1, params <= 3
  = repeat(relu(1), n)
net longer(n: nat) ensures depth == n + 2 = relu(1) @ chain(n)
net fixed ensures depth == 3, width == 1, neurons == 0 = chain(1)
"""
OPEN = "net hard(n: nat) ensures depth + sin(n)^2 + cos(n)^2 > 2.9 + 0.1*sin(2^n) = relu(1)\n"


class CheckTest(CommandTest):
    def verdicts(self, *arguments: str, status: int) -> list[dict[str, str]]:
        return list(json.loads(self.nnc("check", "--json", *arguments, status=status).stdout))

    def test_no_example_states_anything_false(self) -> None:
        found = self.verdicts(*map(str, ROOT.glob("examples/**/*.nn")), status=0)
        self.assertIn("proved", {each["verdict"] for each in found})

    def test_a_refutation_hides_no_other_verdict(self) -> None:
        self.write("mixed.nn", MIXED)
        found = self.verdicts("mixed.nn", status=1)
        self.assertEqual(
            [each["verdict"] for each in found],
            ["refuted", "proved", "refuted", "proved", "refuted", "proved", "refuted"],
        )
        self.assertEqual(
            found[0],
            {
                "file": "mixed.nn",
                "line": 2,
                "definition": "chain",
                "clause": "ensures depth == n",
                "verdict": "refuted",
                "witness": "n = 1",
                "reason": "depth is 2 and n is 1",
            },
        )
        lines = self.nnc("check", "mixed.nn", status=1).stdout.splitlines()
        self.assertEqual(lines[-1], "3 proved, 4 refuted, 0 open")

    def test_only_strict_fails_for_an_open_clause(self) -> None:
        self.write("open.nn", OPEN)
        self.assertIn("0 proved, 0 refuted, 1 open\n", self.nnc("check", "open.nn").stdout)
        (found,) = self.verdicts("--strict", "open.nn", status=1)
        self.assertEqual((found["verdict"], found["witness"]), ("open", None))
        self.assertTrue(found["reason"])

    def test_json_is_printed_after_any_error(self) -> None:
        self.write("cut.nn", "net f = (")
        self.write("wrong.nn", "net f(d: nat) ensures depth == 3 = relu(d) @ relu(d + 1)")
        found = self.verdicts("cut.nn", "missing.nn", "wrong.nn", status=1)
        self.assertEqual([(e["file"], e["verdict"]) for e in found], [("wrong.nn", "open")])


if __name__ == "__main__":
    unittest.main()
