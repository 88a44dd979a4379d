"""How the time and memory of a build grow with the weights of a trained network."""

from layers import random_layers
from native import Compiled
from race import require_agreement
from report import Findings, figure
from session import Session

WIDTHS = {"1 million": 500, "3 million": 866, "10 million": 1581}  # of four square layers


def run(session: Session, findings: Findings) -> None:
    for _, width in session.rows(WIDTHS):
        layers = random_layers(session, [width] * 5)
        compiled = Compiled(session, layers.path)
        usage = compiled.usage
        x = compiled.sample(16)
        require_agreement("nnc", compiled(x), layers(x))
        cells = {"Seconds": figure(usage.seconds), "MB": figure(usage.megabytes)}
        cells["MB of output"] = figure(compiled.path.stat().st_size / 2**20)
        findings.add_row("`nnc build model.onnx`", {"Weights": f"{layers.weights:,}", **cells})
