"""nnc lsp, with Neovim as its client."""

import json
import unittest
from pathlib import Path
from urllib.parse import unquote, urlparse

from harness import NNC, CommandTest

SOURCE = """import "parts/base.nn"

net deep(n: nat) requires n >= 1
  ensures depth == n + 2, params <= 100
  = unit_square(n) @ rectifier
"""
ERROR, HINT = 1, 4


def text_at(location: dict) -> str:
    start, end = location["range"]["start"], location["range"]["end"]
    lines = Path(unquote(urlparse(location["uri"]).path)).read_text(encoding="utf-8").split("\n")
    return lines[start["line"]][start["character"] : end["character"]]


class EditorTest(CommandTest):
    def test_a_session(self) -> None:
        self.write("my nets/deep.nn", SOURCE)
        self.write("my nets/parts/base.nn", "net rectifier = relu(1)\n")
        for kind in ["CACHE", "DATA", "STATE"]:
            self.environment[f"XDG_{kind}_HOME"] = str(self.folder / kind)
        self.environment["NNC"] = NNC
        script = Path(__file__).with_name("lsp_session.lua")
        editor = ["nvim", "--headless", "--clean", "-n", "my nets/deep.nn"]
        self.call(*editor, "-S", str(script), "-c", "qall!")
        seen = json.loads(self.read("seen.json"))

        refuted, proved = sorted(seen["opened"], key=lambda shown: shown[2])
        self.assertEqual(proved, [3, 10, HINT, "proved"])
        self.assertEqual(refuted[:3], [3, 26, ERROR])
        self.assertIn("params <= 100", refuted[3])

        self.assertIn("deep(n: nat)", seen["own_hover"]["contents"]["value"])
        self.assertIn("params   = 20*N - 7", seen["library_hover"]["contents"]["value"])
        self.assertIn("# Lemma 4.7", seen["library_hover"]["contents"]["value"])
        self.assertFalse(seen["no_hover"])
        places = [seen[kind] for kind in ["library", "parameter", "imported"]]
        self.assertEqual([text_at(place) for place in places], ["unit_square", "n", "rectifier"])

        # Neovim counts columns in bytes, and the protocol in UTF-16 units.
        column = len('let s = "😀" ++ '.encode())
        self.assertEqual([shown[:3] for shown in seen["broken"]], [[5, column, ERROR]])
        self.assertLessEqual({"n", "deep", "rectifier", "product", "relu"}, {*seen["completions"]})
        self.assertFalse([name for name in seen["completions"] if name.startswith("_")])
        self.assertIn([5, ERROR], [[shown[0], shown[2]] for shown in seen["mistyped"]])
        self.assertEqual(seen["status"], 0)

    def test_it_ends_with_its_input(self) -> None:
        self.assertFalse(self.nnc("lsp", status=1, input="not a message\r\n\r\n").stdout)


if __name__ == "__main__":
    unittest.main()
