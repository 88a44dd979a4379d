"""Times contestants side by side, and checks their answers.

They take short turns, so that a slow spell of the machine falls on all of them. The best turn
counts, since other work only ever adds time. The clock is the process's own: on the wall's, a busy
machine would interrupt the slow contestants' long calls, and spare the fast ones.
"""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from session import BenchError, Session

Array = NDArray[Any]
Key = TypeVar("Key", bound=Hashable)

BATCHES = (256, 4096)
POINTS = 256  # one-point calls go through this many inputs, lest their branches be learned
TURN_SECONDS = 0.004
# Of the largest output. Rounding stays far below these, and a wrong weight far above.
AGREEMENT = {"float32": 2e-4, "float64": 1e-6}


@dataclass
class Run:
    """A contestant, ready to evaluate the first `rows` points."""

    rows: int
    repeat: Callable[[int], object]  # evaluates them so many times
    outputs: Callable[[], Array]

    @staticmethod
    def of(rows: int, call: Callable[[], Any], outputs: Callable[[], Array] | None = None) -> "Run":
        def repeat(passes: int) -> None:
            for _ in range(passes):
                call()

        return Run(rows, repeat, outputs or (lambda: np.asarray(call())))


class Engine(ABC):
    """One way to evaluate one network."""

    batches: tuple[int, ...] = BATCHES

    @abstractmethod
    def batch(self, x: Array) -> Run: ...

    def points(self, x: Array) -> Run:
        """One point a call."""
        return self.batch(x[:1])


def require_agreement(who: object, found: Array, expected: Array, relative: float = 0) -> None:
    allowed = (relative or AGREEMENT[found.dtype.name]) * np.abs(expected).max()
    rows = min(len(found), len(expected))
    distance = np.abs(found[:rows].reshape(rows, -1) - expected[:rows]).max()
    if not distance <= allowed:
        raise BenchError(f"{who} is {distance:.3g} from the expected outputs, past {allowed:.3g}")


def seconds_of(run: Run, passes: int) -> float:
    start = time.process_time()
    run.repeat(passes)
    return time.process_time() - start


def race(session: Session, runs: Mapping[Key, Run]) -> dict[Key, float]:
    """Nanoseconds a point. Each gets up to so many turns or so many seconds, but at least two."""
    turns, allowance = (8, 0.1) if session.quick else (25, 0.3)
    best = {key: seconds_of(run, 1) for key, run in runs.items()}
    spent = dict(best)
    for turn in range(turns):
        for key, run in runs.items():
            if turn == 0 or spent[key] < allowance:
                passes = math.ceil(TURN_SECONDS / best[key])
                seconds = seconds_of(run, passes)
                spent[key] += seconds
                best[key] = min(best[key], seconds / passes)
    return {key: 1e9 * best[key] / run.rows for key, run in runs.items()}


def checked_race(
    session: Session, runs: Mapping[Key, Run], expected: Array, relative: float = 0
) -> dict[Key, float]:
    times = race(session, runs)
    for key, run in runs.items():
        require_agreement(key, run.outputs(), expected, relative)
    return times


def batch_runs(engines: Mapping[str, Engine], x: Array) -> dict[tuple[str, int], Run]:
    return {
        (name, rows): engine.batch(x[:rows])
        for name, engine in engines.items()
        for rows in engine.batches
    }


def best_by_name(times: Iterable[tuple[tuple[str, int], float]]) -> dict[str, float]:
    best: dict[str, float] = {}
    for (name, _), nanoseconds in times:
        best[name] = min(nanoseconds, best.get(name, math.inf))
    return best


def race_batches(
    session: Session, engines: Mapping[str, Engine], x: Array, expected: Array, relative: float = 0
) -> dict[str, float]:
    """Each engine at the batch size that suits it best."""
    return best_by_name(checked_race(session, batch_runs(engines, x), expected, relative).items())


def race_points(
    session: Session, engines: Mapping[str, Engine], x: Array, expected: Array, relative: float = 0
) -> dict[str, float]:
    runs = {name: engine.points(x[:POINTS]) for name, engine in engines.items()}
    return checked_race(session, runs, expected, relative)
