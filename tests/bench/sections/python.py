"""The Python package, against the same code called from C and against ONNX Runtime's Python."""

import sys

from layers import Network, named, target_and_layers
from native import Compiled
from peers import ORT, OnnxRuntime
from race import BATCHES, Run, checked_race
from report import Findings, figure
from session import Session, Skipped

ROWS = 65_536
NETWORKS = named("product(8, 2, 1e-3)", [4, 32, 32, 2])
C_BATCH, BATCH, POINT = "Batch, from C", "Batch, from Python", "One point, from Python"
PEER_RUN, PEER_BOUND = f"One point, {ORT}'s `run`", "The same, with I/O binding"


def time_network(session: Session, findings: Findings, name: str, network: Network) -> None:
    import nnc

    target, layers = target_and_layers(session, network)
    compiled, peer = Compiled(session, *target), OnnxRuntime(layers.path)
    net = nnc.compile(target[-1])
    x = compiled.sample(ROWS)
    point, feed, outputs = x[:1], peer.feed(x[:1]), [peer.output.name]
    runs = {
        C_BATCH: compiled.batch(x),
        BATCH: Run.of(ROWS, lambda: net(x)),
        POINT: Run.of(1, lambda: net(point)),
        PEER_RUN: Run.of(1, lambda: peer.model.run(outputs, feed)[0]),
        PEER_BOUND: peer.batch(point),
    }
    times = checked_race(session, runs, layers(x[: BATCHES[-1]]))
    cells = {key: figure(nanoseconds) for key, nanoseconds in times.items()}
    findings.add_row("With a new array for each result", {"Network": name, **cells})


def run(session: Session, findings: Findings) -> None:
    package = session.build / "python"
    if not package.exists():
        raise Skipped("the build has no Python package")
    sys.path.insert(0, str(package))
    for name, network in session.rows(NETWORKS):
        time_network(session, findings, name, network)
