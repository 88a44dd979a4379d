"""The compiler keeps the order of folders in docs/architecture.md, and its names stay apart."""

import re
import unittest
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
COMPILER = ROOT / "compiler"
SOURCES = {
    path.relative_to(COMPILER).as_posix(): re.sub(r"//.*", "", path.read_text(encoding="utf-8"))
    for path in sorted(COMPILER.rglob("*.[ch]"))
}
PAGE = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")
FOLDERS = re.findall(r"(?m)^\| `([a-z/]+/)` \|", PAGE)


def rank(path: str) -> int:
    return FOLDERS.index(max((folder for folder in FOLDERS if path.startswith(folder)), key=len))


class LayoutTest(unittest.TestCase):
    def test_the_page_lists_every_folder(self) -> None:
        listed = {folder.split("/")[0] for folder in FOLDERS}
        self.assertEqual(listed, {path.name for path in COMPILER.iterdir()})

    def test_a_folder_includes_only_those_before_it(self) -> None:
        backward = [
            (path, header)
            for path, text in SOURCES.items()
            for header in re.findall(r'#include "(.*)"', text)
            if header in SOURCES and rank(header) > rank(path)
        ]
        self.assertEqual(backward, [])

    def test_no_type_is_defined_twice(self) -> None:
        places = defaultdict(set)
        definition = r"(?m)^(?:\} |typedef (?:struct|enum|union) \w* ?\{.*\} )(\w+);"
        alias = r"^typedef (?!struct |enum |union )[\w ]+[ *](\w+)[;(]|^struct (\w+) \{"
        for path, text in SOURCES.items():
            for match in re.finditer(f"{definition}|{alias}", text):
                places[match[match.lastindex or 0]].add(path)
        self.assertIn("Arena", places)
        self.assertEqual({name: paths for name, paths in places.items() if len(paths) > 1}, {})

    def test_no_external_function_is_a_bare_word(self) -> None:
        declared = [
            name
            for path, text in SOURCES.items()
            if path.endswith(".h")
            for name in re.findall(r"(?m)^(?!typedef|static)\w[\w ]*[ *](\w+)\(", text)
        ]
        self.assertIn("arena_new", declared)
        self.assertEqual([name for name in declared if "_" not in name], [])


if __name__ == "__main__":
    unittest.main()
