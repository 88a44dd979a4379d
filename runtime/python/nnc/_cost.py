"""The measures of a network, from the compiler's JSON."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, fields
from decimal import Decimal
from typing import Any, Literal

from ._request import Error, Target, request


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
    _, text = request("cost", target, {**(parameters or {}), **named}, definition=export)
    reports = json.loads(text)
    if len(reports) != 1:
        names = ", ".join(report["name"] for report in reports)
        raise Error(f"the target exports {names}; name one of them as export")
    report = reports[0]
    measures = {field.name: _measure(report.get(field.name)) for field in fields(Cost)[2:]}
    layers = report["layers"] and [(width, count) for width, count in report["layers"]]
    return Cost(report["name"], layers, **measures)
