"""What the pages say about the project's own files: their links, figures and limits."""

import re
import unittest
from pathlib import Path

from headline import README, headline

ROOT = Path(__file__).resolve().parents[2]
UNITS = {"": 1, "KiB": 2**10, "MiB": 2**20, "GiB": 2**30}


def anchors(page: Path) -> set[str]:
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text(encoding="utf-8"))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def c_value(text: str) -> int:
    base, _, shift = re.sub(r"uint64_t|[()]", "", text).partition("<<")
    return int(base, 0) << int(shift or 0)


def written_value(text: str) -> int:
    number, _, unit = text.replace(",", "").partition(" ")
    base, _, exponent = number.partition("^")
    return int(base) ** int(exponent or 1) * UNITS[unit]


class ReferencesTest(unittest.TestCase):
    def test_links_lead_somewhere(self) -> None:
        for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
            prose = re.sub(r"(?s)```.*?```|`[^`]*`", "", page.read_text(encoding="utf-8"))
            for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", prose):
                with self.subTest(page=page.name, link=path, anchor=anchor):
                    target = page.parent / path if path else page
                    self.assertTrue(target.exists())
                    self.assertTrue(not anchor or anchor in anchors(target))

    def test_the_readme_has_the_performance_pages_figures(self) -> None:
        self.assertIn(headline(), README.read_text(encoding="utf-8"))

    def test_limits_are_the_sources(self) -> None:
        sources = [*ROOT.glob("compiler/**/*.[ch]"), ROOT / "include/nn_runtime.h"]
        code = "".join(source.read_text(encoding="utf-8") for source in sources)
        defined = dict(re.findall(r"(?:#define |\b(?=\w+ =))([A-Z_]+) (?:= )?([^,/}\n]*)", code))
        page = (ROOT / "docs/limits.md").read_text(encoding="utf-8")
        rows = re.findall(r"\| ([^|]+) \| `([A-Z_]+)` \|", page)
        self.assertTrue(rows)
        for written, name in rows:
            with self.subTest(name):
                self.assertEqual(written_value(written), c_value(defined[name]))


if __name__ == "__main__":
    unittest.main()
