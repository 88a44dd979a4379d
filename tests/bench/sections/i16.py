"""Wide dense networks under --precision i16, against f32 in nnc and its peers, and against bf16."""

import numpy as np
from layers import random_layers
from model_runtimes import Model, OpenVinoModel
from native import Compiled
from page import processor_field
from peers import OPENVINO, ORT, make_peers
from race import POINTS, Array, Engine, Run, batch_runs, best_by_name, race, require_agreement
from report import NNC, Findings, figure
from session import Session

F32, BF16 = "nnc f32", "OpenVINO bf16"
AGREEMENT = {NNC: 1e-3, BF16: 3e-2}  # of the largest output
SHAPES = {
    "32, 128 x 3, 8": [32, 128, 128, 128, 8],
    "48, 512, 256, 128, 12": [48, 512, 256, 128, 12],
    "784, 256, 256, 10": [784, 256, 256, 10],
    "200, 1000, 1000, 100": [200, 1000, 1000, 100],
}
# The name for --cpu, and the flag by which Linux reports it. A default build also finds VNNI.
PROCESSORS = {"AVX2": ("x86-64-v3", "avx2"), "AVX-512 without VNNI": ("x86-64-v4", "avx512vl")}


def error(run: Run, expected: Array) -> str:
    distance = np.abs(run.outputs() - expected[: run.rows]).max()
    return f"{distance / np.abs(expected).max():.1e}"


def ratio(slow: float, fast: float) -> str:
    return f"{figure(slow / fast)}x"


def race_both(
    session: Session, engines: dict[str, Engine], x: Array, expected: Array
) -> tuple[dict[str, float], dict[str, float], dict[str, str]]:
    """Times in a batch, nnc's times for one point, and the errors of the 16-bit formats."""
    runs = batch_runs(engines, x)
    runs |= {(name, 1): engines[name].points(x[:POINTS]) for name in (NNC, F32)}
    times = race(session, runs)
    for key, each in runs.items():
        require_agreement(key, each.outputs(), expected, AGREEMENT.get(key[0], 0))
    points = {name: times.pop((name, 1)) for name in (NNC, F32)}
    errors = {
        f"Error of {name}": error(runs[name, engines[name].batches[-1]], expected)
        for name in AGREEMENT
        if name in engines
    }
    return best_by_name(times.items()), points, errors


def builds(session: Session, *arguments: str) -> dict[str, Compiled]:
    return {
        NNC: Compiled(session, *arguments, "--precision", "i16"),
        F32: Compiled(session, *arguments),
    }


def table_bytes(session: Session, build: Compiled) -> int:
    lines = session.call("nm", "--print-size", build.path).splitlines()
    return sum(int(line.split()[1], 16) for line in lines if line.endswith(".tables"))


def run(session: Session, findings: Findings) -> None:
    flags = processor_field("flags").split()
    for name, widths in session.rows(SHAPES):
        layers = random_layers(session, widths)
        own = builds(session, str(layers.path))
        peers = make_peers(session, layers, (ORT, OPENVINO))
        engines: dict[str, Engine] = {**own, **peers}
        if OPENVINO in peers and "avx512_bf16" in flags:
            engines[BF16] = OpenVinoModel(Model.read(layers.path, None), "bf16", own[NNC].batches)
        x = own[NNC].sample()
        expected = layers(x)

        times, points, errors = race_both(session, engines, x, expected)
        cells = {"Layers": name, **{key: figure(time) for key, time in times.items()}}
        if peers:
            cells["Lead over f32 peers"] = ratio(min(times[key] for key in peers), times[NNC])
        if BF16 in times:
            cells["Lead over bf16"] = ratio(times[BF16], times[NNC])
        findings.add_row("In a batch", cells | errors)

        sizes = {key: table_bytes(session, build) for key, build in own.items()}
        cells = {"Layers": name, **{key: figure(time) for key, time in points.items()}}
        cells |= {"Gain": ratio(points[F32], points[NNC]), "Bytes of weights": f"{sizes[NNC]:,}"}
        findings.add_row("One point", cells | {"Of f32's": f"{sizes[NNC] / sizes[F32]:.0%}"})

        for label, (cpu, flag) in PROCESSORS.items():
            if flag not in flags:
                continue
            engines = {**builds(session, str(layers.path), "--cpu", cpu)}
            times, points, _ = race_both(session, engines, x, expected)
            cells = {"Layers": name}
            for heading, found in {"Batch": times, "Point": points}.items():
                cells[heading] = figure(found[NNC])
                cells[f"{heading}, over f32"] = ratio(found[F32], found[NNC])
            findings.add_row(f"With {label}", cells)
