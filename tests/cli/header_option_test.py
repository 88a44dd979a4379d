"""A first row that may be a header."""

import unittest

from harness import CommandTest


class HeaderOption(CommandTest):
    def test_the_option_settles_numbered_columns(self) -> None:
        self.write("p.csv", "0,1\n.5,.25\n")
        run = ("run", "-e", "maximum(2)", "p.csv")
        self.assert_refused("--header no or --header yes", *run)
        self.assertEqual(self.nnc(*run, "--header", "yes").stdout, "0.5\n")
        self.assertEqual(self.nnc(*run, "--header", "no").stdout, "1\n0.5\n")
        self.assert_refused("yes or no", *run, "--header", "maybe", status=2)

    def test_one_column_is_read_with_a_warning(self) -> None:
        done = self.nnc("run", "-e", "relu(1)", "-", input="0\n1\n")
        self.assertEqual(done.stdout, "0\n1\n")
        self.assertIn("--header", done.stderr)

    def test_the_option_passes_over_a_second_header(self) -> None:
        self.write("p.csv", "length\nmetres\n.5\n")
        run = ("run", "-e", "relu(1)", "p.csv")
        self.assert_refused("--header yes", *run)
        self.assertEqual(self.nnc(*run, "--header", "yes").stdout, "0.5\n")


if __name__ == "__main__":
    unittest.main()
