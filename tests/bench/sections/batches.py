"""Batches of every size, against ONNX Runtime."""

from layers import named, target_and_layers
from native import Compiled
from peers import ORT, OnnxRuntime
from race import BATCHES, checked_race
from report import NNC, Findings, figure
from session import Session

SIZES = (1, 3, 17, 1000, 1_000_000)
PEER_WORK = 2e10  # multiply-adds in one call, past which ONNX Runtime takes many seconds

NETWORKS = named(
    "product(8, 2, 1e-3)", "product(11, 1.5, 1e-4)", [4, 32, 32, 2], [13, 97, 61, 33, 3]
)


def run(session: Session, findings: Findings) -> None:
    for name, network in session.rows(NETWORKS):
        target, layers = target_and_layers(session, network)
        compiled, peer = Compiled(session, *target), OnnxRuntime(layers.path)
        x = compiled.sample(SIZES[-1])
        runs = {(NNC, rows): compiled.batch(x[:rows]) for rows in SIZES}
        runs |= {(ORT, n): peer.batch(x[:n]) for n in SIZES if n * layers.weights < PEER_WORK}
        times = checked_race(session, runs, layers(x[: BATCHES[-1]]))
        for who in (NNC, ORT):
            cells = {f"{rows:,}": figure(ns) for (key, rows), ns in times.items() if key == who}
            findings.add_row("By rows in a call", {"Network": name, "Run by": who, **cells})
