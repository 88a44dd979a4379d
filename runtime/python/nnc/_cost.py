"""The measures of a network, from the compiler's JSON and CSV."""

import csv
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from decimal import Decimal
from typing import Any, Literal

from . import _core
from ._request import Error, Target, request, spell
from ._table import html_table


@dataclass(frozen=True)
class Measure:
    """A measure equals `formula`, a .nn expression, or is at most that.

    `value` is the formula's number, at the defaults of any free parameters; None if one has none.
    """

    relation: Literal["=", "<="]
    formula: str
    value: int | float | None
    verdict: Literal["proved", "open"] = "proved"  # only an error can be open
    standing: Literal["proved", "lemma", "claimed"] = "proved"


@dataclass(frozen=True)
class Cost:
    """What `nnc cost` prints. A field is None where the compiler has no formula for it."""

    name: str
    layers: list[tuple[str, str]] | None  # (width, count) formulas
    depth: Measure | None
    width: Measure | None
    params: Measure | None
    neurons: Measure | None
    nonzeros: Measure | None
    size: Measure | None
    error: Measure | None
    latex: str = field(default="", repr=False, compare=False)  # what `nnc cost --latex` prints

    def _repr_latex_(self) -> str:
        """A notebook would show LaTeX's comments, so only the formulas go to it."""
        return "\n".join(line for line in self.latex.splitlines() if not line.startswith("%"))


class Sweep(dict[str, list[Any]]):
    """The columns of `nnc cost --sweep`, by name, as `pandas.DataFrame` takes them."""

    def _repr_html_(self) -> str:
        return html_table(self, zip(*self.values(), strict=True))


def _measure(entry: dict[str, Any] | None) -> Measure | None:
    if entry is None or entry["formula"] is None:
        return None
    formula = entry["formula"]
    # The JSON rounds a count past 2^63, but its formula has every digit.
    value = int(Decimal(formula)) if formula.isdigit() else entry["value"]
    claim = {key: entry[key] for key in ("verdict", "standing") if key in entry}
    return Measure(entry["relation"], formula, value, **claim)


def cost(
    target: Target,
    parameters: Mapping[str, object] | None = None,
    /,
    *,
    export: str | None = None,
    **named: object,
) -> Cost:
    """Costs what `compile` would take, without building it. Unbound parameters stay free."""
    owner, text = request("cost", target, {**(parameters or {}), **named}, definition=export)
    reports = json.loads(text)
    if len(reports) != 1:
        names = ", ".join(report["name"] for report in reports)
        raise Error(f"the target exports {names}; name one of them as export")
    report = reports[0]
    measures = {each.name: _measure(report.get(each.name)) for each in fields(Cost)[2:-1]}
    layers = report["layers"] and [(width, count) for width, count in report["layers"]]
    return Cost(report["name"], layers, **measures, latex=_core.latex(owner))


def _number(cell: str) -> int | float | None:
    if not cell:
        return None
    return int(Decimal(cell)) if cell.lstrip("-").isdigit() else float(cell)


def sweep(
    target: Target,
    parameter: str,
    values: Iterable[object],
    parameters: Mapping[str, object] | None = None,
    /,
    *,
    export: str | None = None,
    **named: object,
) -> Sweep:
    """The measures as one parameter takes these values, in ascending order."""
    bound = {**(parameters or {}), **named}
    _, text = request(
        "cost", target, bound, definition=export, sweep=f"{parameter}={spell(values)}"
    )
    header, *rows = csv.reader(text.splitlines())
    if header[0] in header[1:]:
        header[0] += " (parameter)"
    words = ("standing", "verdict", "bounds")
    return Sweep(
        (name, list(cells if name in words else map(_number, cells)))
        for name, *cells in zip(header, *rows, strict=True)
    )
