"""Networks that f64 gets wrong: nnc's wide arithmetic against Arb and f64. And unit_size."""

import ctypes
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from native import Compiled, address
from page import processor_field
from race import BATCHES, POINTS, Array, Run, race, require_agreement
from report import NNC, Findings, code, figure, lead, race_cells
from session import BenchError, Session

from sections.variants import PROCESSORS

ARB, ARB_ROWS = "Arb", 8
# Each with the magnitudes of its inputs, at which the outputs are far from zero.
WIDE = {
    "product(32, 2, 1e-3)": (0.7, 1.4),
    "product(64, 2, 1e-3)": (0.7, 1.4),
    "unit_size(product(128, 2, 1e-3))": (0.8, 1.25),
    "periodic_product(sin, 32, 3.5, 0.5)": (3, 3.5),
}
PAST_F64 = {
    **{f"product({inputs}, 2, 1e-3)": (0.7, 1.4) for inputs in (25, 32, 40, 64)},
    "product(256, 2, 1e-3)": (0.9, 1.1),
    "periodic_sum(sin, 50, 0, 3, 0.1)": (0, 3),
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


def require_within_bound(compiled: Compiled, found: Array, expected: Array) -> None:
    relative = 2 * compiled.info.rounding_bound / np.abs(expected).max()
    require_agreement(NNC, found, expected, relative + 1e-9)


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
            runs = {NNC: compiled.batch(x), ARB: arb}
            times = race(session, runs)
            require_within_bound(compiled, runs[NNC].outputs(), arb.outputs())
        cells = {"Network": code(expression), "Bits": f"{bits:,}"}
        findings.add_row("In a batch", cells | race_cells(times, lead(times)))


def against_f64(session: Session, findings: Findings) -> None:
    """The answers of f64 may be wrong, so the instruction sets are held to those of one point."""
    flags = processor_field("flags").split()
    processors = {k: cpu for k, (cpu, flag) in PROCESSORS.items() if flag in flags and k != "SSE2"}
    for expression, magnitudes in session.rows(PAST_F64):
        for name, cpu in (processors or {"Default": "portable"}).items():
            target = "-e", expression, "--cpu", cpu
            wide, f64 = Compiled(session, *target), Compiled(session, *target, "--precision", "f64")
            x = sample(wide.info.inputs, *magnitudes)
            x = np.abs(x) if wide.info.domain_low[0] >= 0 else x
            runs = {"Batch": wide.batch(x), "In f64": f64.batch(x)}
            runs["One point"] = wide.points(x[:POINTS])
            times = race(session, runs)
            require_within_bound(wide, runs["Batch"].outputs(), runs["One point"].outputs())
            cells = {key: figure(nanoseconds) for key, nanoseconds in times.items()}
            cells["Batch over f64"] = f"{figure(times['Batch'] / times['In f64'])}x"
            findings.add_row("Beside f64", {"Network": code(expression), "With": name, **cells})


def unit_size(session: Session, findings: Findings) -> None:
    for resized, plain in session.rows(RESIZED):
        builds = {
            expression: Compiled(session, "-e", expression) for expression in (plain, resized)
        }
        x = sample(builds[plain].info.inputs, 0.7, 1.4)
        runs = {expression: build.batch(x) for expression, build in builds.items()}
        times = race(session, runs)
        loosest = max(builds.values(), key=lambda build: build.info.rounding_bound)
        require_within_bound(loosest, runs[resized].outputs(), runs[plain].outputs())
        for expression, build in builds.items():
            cells = {NNC: figure(times[expression])}
            cells["Rounding bound"] = f"{build.info.rounding_bound:.2e}"
            findings.add_row("With every weight at most 1", {"Network": code(expression), **cells})


def run(session: Session, findings: Findings) -> None:
    against_arb(session, findings)
    against_f64(session, findings)
    unit_size(session, findings)
