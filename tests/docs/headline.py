"""The README's table of speeds, taken from docs/performance.md. As a program, it puts it there."""

import re
from pathlib import Path

README = Path(__file__).resolve().parents[2] / "README.md"
PAGE = README.parent / "docs" / "performance.md"
# Each row's words, and then its table, row and column on the page.
ROWS = [
    ("A product of 32 inputs", "The best runtime", "constructed", "product(32,", "Batch lead"),
    ("Trained models, on average", "The same", "runtimes", "batch", "Mean lead"),
    ("Wide layers in f32", "The same", "dense", "784", "Batch lead"),
    ("Those in 16-bit integers", "The same", "i16", "784", "Lead"),
    ("One small Jacobian", "CasADi's C", "jacobian", "32, 4", "Over CasADi"),
]


def cell(page: str, table: str, row: str, column: str) -> str:
    text = page.partition(f"<!-- begin {table} -->")[2].partition("<!-- end")[0]
    headings, _, *rows = [re.split(r" *\| *", line)[1:-1] for line in text.strip().splitlines()]
    return next(cells for cells in rows if row in cells[0])[headings.index(column)]


def headline() -> str:
    page = PAGE.read_text(encoding="utf-8")
    rows = [f"| {work} | {peer} | {cell(page, *place)} |\n" for work, peer, *place in ROWS]
    table = "".join(["| Work | Against | Lead |\n|---|---|--:|\n", *rows])
    solved, seconds = (cell(page, "verify", "nnc", column) for column in ("Solved", "Seconds"))
    verifying = f"It decides {solved} ACAS Xu instances in {seconds} s.\n"
    return f"<!-- begin headline -->\n\n{table}\n{verifying}\n<!-- end headline -->"


if __name__ == "__main__":
    place = re.compile("<!-- begin headline -->.*<!-- end headline -->", re.DOTALL)
    text = place.sub(lambda _: headline(), README.read_text(encoding="utf-8"))
    README.write_text(text, encoding="utf-8")
