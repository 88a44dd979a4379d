"""Dense networks with random weights in f32, against the peers and the processor's FMA peak."""

from layers import random_layers
from native import Compiled, fma_peak
from peers import GENERATED_C, IREE, JAX, OPENVINO, ORT, TORCH, make_peers
from race import batch_runs, best_by_name, race, race_points, require_agreement
from report import NNC, Findings, figure, lead, race_cells
from session import Session

PEAK = "At the FMA peak"
SHAPES = {
    "4, 32, 32, 2": [4, 32, 32, 2],
    "5, 50 x 6, 5 (as ACAS Xu)": [5, *[50] * 6, 5],
    "32, 128 x 3, 8": [32, 128, 128, 128, 8],
    "784, 256, 256, 10": [784, 256, 256, 10],
}


def run(session: Session, findings: Findings) -> None:
    for name, widths in session.rows(SHAPES):
        layers = random_layers(session, widths)
        compiled = Compiled(session, layers.path)
        peers = make_peers(session, layers, (ORT, OPENVINO, JAX, TORCH, IREE, *GENERATED_C))
        engines = {NNC: compiled, **peers}
        x = compiled.sample()
        expected = layers(x)

        runs = batch_runs(engines, x)
        times = best_by_name(race(session, {**runs, (PEAK, 0): fma_peak(session)}).items())
        for key, batch in runs.items():
            require_agreement(key, batch.outputs(), expected)
        peak = times.pop(PEAK) * layers.weights
        share = 100 * peak / times[NNC]
        cells = {PEAK: figure(peak), "nnc's share of it": f"{share:.0f}%"}
        findings.add_row("In a batch", {"Layers": name, **race_cells(times, lead(times)), **cells})

        times = race_points(session, engines, x, expected)
        ratio = lead(times, GENERATED_C)
        caption = "One point a call, with the lead over generated C"
        findings.add_row(caption, {"Layers": name, **race_cells(times, ratio)})
