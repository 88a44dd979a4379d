"""From starting `nnc run` to its answer, against the time that JAX takes just to compile."""

import time

import numpy as np
from layers import exported_layers
from peers import JAX, Jax
from race import require_agreement
from report import Findings, code, figure
from session import Session, Skipped

NETWORKS = {"product(8, 2, 1e-3)": 8, "product(32, 2, 1e-3)": 32}


def compile_seconds(jax: Jax, x: np.ndarray) -> float:
    jax.jax.clear_caches()
    start = time.perf_counter()
    jax.lower(x).compile()
    return time.perf_counter() - start


def run(session: Session, findings: Findings) -> None:
    if JAX not in session.peers:
        raise Skipped("JAX is not among the peers")
    for expression, inputs in session.rows(NETWORKS):
        x = np.linspace(0.8, 1.4, inputs)[None]
        usage = session.usage("run", "-e", expression, "--at", ",".join(map(str, x[0])))
        layers = exported_layers(session, "-e", expression)
        require_agreement("nnc run", np.array([[float(usage.output)]]), layers(x))
        jax = Jax(layers)
        theirs = min(compile_seconds(jax, x) for _ in range(3))
        cells = {"`nnc run`": figure(1e3 * usage.seconds), "JAX compiles": figure(1e3 * theirs)}
        findings.add_row("In milliseconds", {"Network": code(expression), **cells})
