"""Default builds of the papers' networks, against peers that run the same layers in f64."""

from layers import exported_layers
from native import Compiled
from peers import LOOPS, RUNTIMES, make_peers
from race import race_batches, race_points
from report import NNC, Findings, code, lead, race_cells
from session import Session

NETWORKS = ("product(8, 2, 1e-3)", "product(32, 2, 1e-3)", "periodic_product(sin, 4, 3.5, 0.1)")


def run(session: Session, findings: Findings) -> None:
    for expression, _ in session.rows(dict.fromkeys(NETWORKS)):
        compiled = Compiled(session, "-e", expression)
        layers = exported_layers(session, "-e", expression)
        engines = {NNC: compiled, **make_peers(session, layers, (*RUNTIMES, LOOPS))}
        x = compiled.sample()
        expected = layers(x)
        name = code(expression)

        times = race_batches(session, engines, x, expected)
        findings.add_row("In a batch", {"Network": name, **race_cells(times, lead(times))})

        times = race_points(session, engines, x, expected)
        ratio = lead(times, RUNTIMES)
        caption = "One point a call, with the lead over the best runtime"
        findings.add_row(caption, {"Network": name, **race_cells(times, ratio)})
