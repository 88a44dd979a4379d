"""Networks that are not the library's own, to show that the optimizer matches the mathematics."""

import functools
from pathlib import Path

from layers import exported_layers
from native import Compiled
from peers import LOOPS, ORT, SCIPY, make_peers
from race import batch_runs, best_by_name, race, race_batches
from report import NNC, Findings, code, figure, lead, race_cells
from session import Session

REWRITTEN = Path(__file__).with_name("rewritten.nn")
PRODUCT, SINE = "product(8, 2, 1e-3)", "periodic_product(sin, 4, 3.5, 0.1)"
TAKAGI = "takagi([2^(-k) for k in 1..20])"
RELOADED = "exported to ONNX and loaded back"
PEERS = (ORT, SCIPY, LOOPS)

# The target, and the library's network for the same function.
NETWORKS = {
    "A user's balanced product of 8 inputs": ((f"{REWRITTEN}:balanced",), PRODUCT),
    "A user's chained product of 8 inputs": ((f"{REWRITTEN}:chained",), PRODUCT),
    code(TAKAGI): (("-e", TAKAGI), None),
    "That series, as a user's sum of hats": ((f"{REWRITTEN}:series",), TAKAGI),
    f"{code(PRODUCT)}, {RELOADED}": (("-e", PRODUCT), PRODUCT),
    f"{code(SINE)}, {RELOADED}": (("-e", SINE), SINE),
    "`approx` of a product of 8 inputs": (
        ("-e", "approx((x: list) => prod(x), [[-2, 2] for i in 1..8], 1e-3)"),
        PRODUCT,
    ),
    "`approx` of a product of 32 inputs": (
        ("-e", "approx((x: list) => prod(x), [[-2, 2] for i in 1..32], 1e-3)"),
        "product(32, 2, 1e-3)",
    ),
    "`approx` of the sine of a product of 4": (
        ("-e", "approx((x: list) => sin(prod(x)), [[-3.5, 3.5] for i in 1..4], 0.1)"),
        SINE,
    ),
    "`approx` of the pendulum": (
        (
            "-e",
            "approx((a, v, u) => [v, -sin(a) - 0.1*v + u], [[-pi, pi], [-8, 8], [-2, 2]], 1e-3)",
        ),
        None,
    ),
    "`approx` of `exp` within 1e-10": (("-e", "approx(x => exp(x), [[0, 1]], 1e-10)"), None),
}


def run(session: Session, findings: Findings) -> None:
    library = functools.cache(lambda expression: Compiled(session, "-e", expression))
    for name, (target, counterpart) in session.rows(NETWORKS):
        layers = exported_layers(session, *target)
        compiled = Compiled(session, *([layers.path] if RELOADED in name else target))
        x = compiled.sample()
        engines = {NNC: compiled, **make_peers(session, layers, PEERS)}
        times = race_batches(session, engines, x, layers(x))
        cells = {"Network": name, "params": f"{layers.params:,}", **race_cells(times, lead(times))}
        if counterpart:
            pair = batch_runs({NNC: compiled, counterpart: library(counterpart)}, x)
            both = best_by_name(race(session, pair).items())
            ratio = both[NNC] / both[counterpart]
            cells["Time over the library's network"] = f"{figure(ratio)}x"
        findings.add_row("In a batch", cells)
