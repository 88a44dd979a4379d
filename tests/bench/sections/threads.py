"""Two threads against one on a large batch, as `nnc bench` times them."""

import json
import math
from pathlib import Path

import numpy as np
from layers import named, target_and_layers
from native import Compiled
from report import Findings, figure
from session import BenchError, Session, Skipped

NETWORKS = named("product(8, 2, 1e-3)", "product(32, 2, 1e-3)", [32, 128, 128, 128, 8])
ROWS = 200_000


def on_all_processors(session: Session, *arguments: str | Path) -> str:
    processors = ",".join(map(str, session.processors))
    return session.call("taskset", "--cpu-list", processors, session.nnc, *arguments)


def run(session: Session, findings: Findings) -> None:
    if len(session.processors) < 2:
        raise Skipped("there is only one processor")
    for name, network in session.rows(NETWORKS):
        target, _ = target_and_layers(session, network)
        compiled = Compiled(session, *target)
        x, points, results = compiled.sample(10_000), session.path(".npy"), session.path(".npy")
        np.save(points, x)
        on_all_processors(session, "run", *target, points, "--threads=2", "-o", results)
        if not np.array_equal(np.load(results), compiled(x)):
            raise BenchError(f"{name} gives other outputs on two threads")

        best = {1: math.inf, 2: math.inf}
        for threads in list(best) * (1 if session.quick else 4):
            options = f"--batch={ROWS}", f"--threads={threads}", "--json"
            timed = json.loads(on_all_processors(session, "bench", *target, *options))
            best[threads] = min(best[threads], timed[0]["batches"][0]["ns_per_point"])
        cells = {"One thread": figure(best[1]), "Two": figure(best[2])}
        cells["Gain"] = f"{figure(best[1] / best[2])}x"
        findings.add_row(f"In a batch of {ROWS:,}", {"Network": name, **cells})
