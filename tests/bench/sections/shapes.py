"""Odd widths, larger networks, f64 and smooth activations: shapes that nothing was tuned to."""

from layers import random_layers
from native import Compiled
from peers import LOOPS, ORT, TORCH, make_peers
from race import race_batches, race_points
from report import NNC, Findings, lead, race_cells
from session import Session

# The widths, the type and the activation.
SHAPES = {
    "3, 7, 5, 1": ([3, 7, 5, 1], "float32", "relu"),
    "13, 97, 61, 33, 3": ([13, 97, 61, 33, 3], "float32", "relu"),
    "7, 19 x 30, 2": ([7, *[19] * 30, 2], "float32", "relu"),
    "2, 2049, 1": ([2, 2049, 1], "float32", "relu"),
    "1001, 9, 1001": ([1001, 9, 1001], "float32", "relu"),
    "1203, 1301, 877, 11": ([1203, 1301, 877, 11], "float32", "relu"),
    "13, 97, 61, 33, 3 in f64": ([13, 97, 61, 33, 3], "float64", "relu"),
    "784, 256, 256, 10 in f64": ([784, 256, 256, 10], "float64", "relu"),
    "17, 64, 64, 6, tanh": ([17, 64, 64, 6], "float32", "tanh"),
    "17, 64, 64, 6, tanh in f64": ([17, 64, 64, 6], "float64", "tanh"),
    "100, 200, 200, 10, sigmoid": ([100, 200, 200, 10], "float32", "sigmoid"),
}


def run(session: Session, findings: Findings) -> None:
    for name, shape in session.rows(SHAPES):
        layers = random_layers(session, *shape)
        compiled = Compiled(session, layers.path)
        engines = {NNC: compiled, **make_peers(session, layers, (ORT, TORCH, LOOPS))}
        x = compiled.sample()
        expected = layers(x)
        for caption, contest in (("In a batch", race_batches), ("One point a call", race_points)):
            times = contest(session, engines, x, expected)
            findings.add_row(caption, {"Layers": name, **race_cells(times, lead(times))})
