"""`check` and `verify`, from the compiler's JSON. A refutation is an answer, not an exception."""

import json
import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from typing import Any, Literal

from numpy.typing import ArrayLike

from ._request import Outcome, Target, accept, attempt, count, spell_domain
from ._table import html_block, html_table

Word = Literal["proved", "refuted", "open"]
_SHOWN = {"proved": "proved", "refuted": "refuted", "open": "open (not proved)"}


@dataclass(frozen=True)
class Verdict:
    """The verdict on one clause."""

    file: str
    line: int
    definition: str
    clause: str
    verdict: Word
    witness: str | None  # of a refutation
    reason: str | None
    compiled: bool | None = None  # `verify` proved the same verdict for the compiled code

    def _detail(self) -> str:
        return "; ".join(filter(None, (self.witness, self.reason)))


class Verdicts(list[Verdict]):
    """A `Verdict` for each clause, with the errors and warnings of the check in `diagnostics`."""

    diagnostics = ""

    @property
    def proved(self) -> bool:
        return all(row.verdict == "proved" for row in self)

    def __bool__(self) -> bool:
        """Not a list's truth, by which `assert nnc.check(...)` would pass a refutation."""
        return self.proved

    def _summary(self) -> str:
        return ", ".join(f"{sum(row.verdict == word for row in self)} {word}" for word in _SHOWN)

    def _rows(self) -> list[tuple[object, ...]]:
        return [(v.line, v.definition, v.clause, _SHOWN[v.verdict], v._detail()) for v in self]

    def __str__(self) -> str:
        return self.diagnostics + _lines([*self._rows(), (self._summary(),)])

    def _repr_html_(self) -> str:
        header = ("line", "definition", "clause", "verdict", "why")
        return html_table(header, self._rows(), self._summary()) + html_block(self.diagnostics)


@dataclass(frozen=True)
class Verification:
    """What `nnc verify` finds. `details` is all of its JSON."""

    name: str
    verdict: Word
    range: list[tuple[float | None, float | None]]  # proved, for each output; None is no bound
    clauses: Verdicts  # the network's `satisfies`, unless a property was given
    witness: list[float] | None  # an input that refutes the property
    details: dict[str, Any] = field(repr=False)

    @property
    def proved(self) -> bool:
        return self.verdict == "proved"

    def __bool__(self) -> bool:
        return self.proved

    def _rows(self) -> list[tuple[object, ...]]:
        details = self.details
        rows: list[tuple[object, ...]] = [
            (v.clause, _SHOWN[v.verdict], _with_code(v.verdict, v._detail(), v.compiled))
            for v in self.clauses
        ]
        if "result" in details:
            why = f"x = {self.witness}" if self.witness else details["reason"]
            why = _with_code(self.verdict, why, details["compiled"])
            rows.append(("property", _SHOWN[self.verdict], why))
        rows += [
            _bound_row(key, details[key])
            for key in ("approximation", "rounding")
            if details.get(key)
        ]
        for index, (low, high) in enumerate(self.range, 1):
            ends = f"[{_end(low, ROUND_FLOOR)}, {_end(high, ROUND_CEILING)}]"
            rows.append((f"output {index} in {ends}", "proved", ""))
        return rows

    def __str__(self) -> str:
        headline = f"{self.name}: {_SHOWN[self.verdict]}\n"
        return self.clauses.diagnostics + headline + _lines(self._rows())

    def _repr_html_(self) -> str:
        caption = f"{self.name}: {_SHOWN[self.verdict]}"
        table = html_table(("statement", "verdict", "why"), self._rows(), caption)
        return table + html_block(self.clauses.diagnostics)


def _lines(rows: Iterable[Iterable[object]]) -> str:
    return "\n".join(": ".join(str(cell) for cell in row if cell != "") for row in rows)


def _with_code(verdict: Word, why: str | None, compiled: bool | None) -> str:
    code = f"{'also' if compiled else 'not'} proved for the compiled code"
    return "; ".join(filter(None, (why, None if verdict == "open" else code)))


def _end(value: float | None, rounding: str) -> str:
    """Rounded outward, so that what is shown is still a bound."""
    if value is None:
        return "inf" if rounding == ROUND_CEILING else "-inf"
    return f"{Context(5, rounding).plus(Decimal(value)):g}"


def _bound_row(title: str, found: dict[str, Any]) -> tuple[object, ...]:
    proved = found["standing"] == "proved" and found["bound"] is not None
    verdict = "refuted" if not found["holds"] else "proved" if proved else "open"
    worst = "infinite" if found["worst"] is None else f"{found['worst']:.3g}"
    # As in the command's reports, the last bit is the bound's own rounding upward.
    bound = found["bound"] and math.nextafter(found["bound"], 0)
    statement = f"{title} error <= {_end(bound, ROUND_CEILING)}"
    return statement, _SHOWN[verdict], f"the worst found is {worst}"


def _entries(outcome: Outcome) -> list[dict[str, Any]]:
    """Errors raise, unless something is refuted: the answer then carries them."""
    entries: list[dict[str, Any]] = json.loads(outcome.text or "[]")
    if all(entry["verdict"] != "refuted" for entry in entries):
        accept(outcome.owner, outcome.diagnostics, stacklevel=4)
    return entries


def _verdicts(entries: list[dict[str, Any]], outcome: Outcome) -> Verdicts:
    verdicts = Verdicts(Verdict(**entry) for entry in entries)
    verdicts.diagnostics = outcome.diagnostics
    return verdicts


def check(source: Target) -> Verdicts:
    """Checks a .nn file, or the text of one, and gives each clause its verdict."""
    outcome = attempt("check", source, {})
    return _verdicts(_entries(outcome), outcome)


def verify(
    target: Target,
    /,
    property: Target | None = None,
    parameters: Mapping[str, object] | None = None,
    *,
    export: str | None = None,
    io: Literal["f64", "f32"] | None = None,
    precision: Literal["auto", "f32", "f64", "i16"] | int | None = None,
    tolerance: float | None = None,
    domain: ArrayLike | Target | None = None,
    output: object = None,
    timeout: float | None = None,
    points: int | None = None,
    seed: int = 0,
    threads: int = 0,
    **named: object,
) -> Verification:
    """Decides one network's own clauses and bounds, or else the VNN-LIB file `property`."""
    if timeout is not None and not timeout > 0:
        raise ValueError(f"timeout must be a positive number of seconds, not {timeout}")
    amounts = {
        "timeout": timeout or 0,
        "points": count("points", points),
        "seed": count("seed", seed, 0, 2**32 - 1),
        "threads": count("threads", threads, 0),
    }
    outcome = attempt(
        "verify",
        target,
        {**(parameters or {}), **named},
        amounts,
        property=None if property is None else os.fsdecode(property),
        definition=export,
        io=io,
        precision=precision,
        tolerance=tolerance,
        domain=spell_domain(domain),
        output=output,
    )
    (found,) = _entries(outcome)
    ranges = [(low, high) for low, high in found["range"] or []]
    clauses = _verdicts(found.get("satisfies", []), outcome)
    return Verification(
        found["name"], found["verdict"], ranges, clauses, found.get("witness"), found
    )
