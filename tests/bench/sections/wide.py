"""Networks that f64 gets wrong: nnc's wide arithmetic against Arb. And what unit_size costs."""

import ctypes
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from native import Compiled, address
from race import BATCHES, Array, Run, checked_race
from report import NNC, Findings, code, figure, lead, race_cells
from session import BenchError, Session

ARB, ARB_ROWS = "Arb", 8
# Each with the magnitudes of its inputs, at which the outputs are far from zero.
WIDE = {
    "product(32, 2, 1e-3)": (0.7, 1.4),
    "product(64, 2, 1e-3)": (0.7, 1.4),
    "unit_size(product(128, 2, 1e-3))": (0.8, 1.25),
    "periodic_product(sin, 32, 3.5, 0.5)": (3, 3.5),
}
RESIZED = {f"unit_size({f})": f for f in ("product(8, 2, 1e-3)", "product(64, 2, 1e-3)")}


@contextmanager
def arb_run(session: Session, expression: str, bits: int, x: Array) -> Iterator[Run]:
    helpers, y = session.helpers, np.full((len(x), 1), np.nan)
    helpers.bench_arb_new.restype = ctypes.c_void_p
    network = ctypes.c_void_p(helpers.bench_arb_new(expression.encode(), ctypes.c_long(bits)))
    if not network:
        raise BenchError(f"{expression} has no layers for Arb")
    arguments = network, ctypes.c_size_t(len(x)), address(x), address(y)
    yield Run.of(len(x), lambda: helpers.bench_arb_run(*arguments), lambda: y)
    helpers.bench_arb_free(network)


def sample(inputs: int, low: float, high: float) -> Array:
    random, shape = np.random.default_rng(1), (BATCHES[0], inputs)
    return random.uniform(low, high, shape) * random.choice([-1, 1], shape)


def against_arb(session: Session, findings: Findings) -> None:
    for expression, magnitudes in session.rows(WIDE):
        timed = json.loads(
            session.call(session.nnc, "bench", "-e", expression, "--batch=1", "--json")
        )
        width = re.search(r"(\d+) bits|f(64)", timed[0]["arithmetic"])
        if not width:
            raise BenchError(f"{expression} runs in {timed[0]['arithmetic']}")
        bits = int(width[1] or width[2])
        compiled = Compiled(session, "-e", expression)
        x = sample(compiled.info.inputs, *magnitudes)
        with arb_run(session, expression, bits, x[:ARB_ROWS]) as arb:
            times = checked_race(session, {NNC: compiled.batch(x), ARB: arb}, compiled(x))
        cells = {"Network": code(expression), "Bits": f"{bits:,}"}
        findings.add_row("In a batch", cells | race_cells(times, lead(times)))


def unit_size(session: Session, findings: Findings) -> None:
    for resized, plain in session.rows(RESIZED):
        builds = {
            expression: Compiled(session, "-e", expression) for expression in (plain, resized)
        }
        x = sample(builds[plain].info.inputs, 0.7, 1.4)
        runs = {expression: build.batch(x) for expression, build in builds.items()}
        times = checked_race(session, runs, builds[plain](x))
        for expression, build in builds.items():
            cells = {NNC: figure(times[expression])}
            cells["Rounding bound"] = f"{build.info.rounding_bound:.2e}"
            findings.add_row("With every weight at most 1", {"Network": code(expression), **cells})


def run(session: Session, findings: Findings) -> None:
    against_arb(session, findings)
    unit_size(session, findings)
