"""A section's findings, as Markdown tables."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

NNC = "nnc"


def figure(value: float) -> str:
    """With three significant digits, or all the digits before the point."""
    decimals = max(0, 2 - math.floor(math.log10(value))) if value > 0 else 0
    return f"{value:,.{decimals}f}"


def code(text: str) -> str:
    return f"`{text}`"


def markdown(rows: Iterable[Mapping[str, str]]) -> str:
    """A table with every column that some row has. Columns of numbers align to the right."""
    rows = list(rows)
    headings = list(dict.fromkeys(heading for row in rows for heading in row))
    columns = []
    for index, heading in enumerate(headings):
        cells = [row.get(heading, "") for row in rows]
        width = max(3, len(heading), *map(len, cells))
        if index and all(cell[0].isdigit() for cell in cells if cell):
            padded = [text.rjust(width) for text in (heading, "-" * (width - 1) + ":", *cells)]
        else:
            padded = [text.ljust(width) for text in (heading, "-" * width, *cells)]
        columns.append(padded)
    return "".join(f"| {' | '.join(line)} |\n" for line in zip(*columns, strict=True))


def lead(times: Mapping[str, float], among: Iterable[str] | None = None) -> float | None:
    """How many times faster nnc is than the best of its peers; None if none ran."""
    peers = [times[name] for name in among or times if name != NNC and name in times]
    return min(peers) / times[NNC] if peers else None


def race_cells(times: Mapping[str, float], ratio: float | None) -> dict[str, str]:
    """nnc's time, its lead, and then the peers' times."""
    cells = {NNC: "", "nnc's lead": f"{figure(ratio)}x" if ratio else ""}
    return cells | {name: figure(nanoseconds) for name, nanoseconds in times.items()}


@dataclass
class Findings:
    tables: dict[str, list[dict[str, str]]] = field(default_factory=dict)  # by caption
    notes: list[str] = field(default_factory=list)

    def add_row(self, caption: str, cells: dict[str, str]) -> None:
        self.tables.setdefault(caption, []).append(cells)

    def text(self) -> str:
        tables = [f"{caption}:\n\n{markdown(rows)}" for caption, rows in self.tables.items()]
        return "\n".join(tables + [f"{note}\n" for note in self.notes])
