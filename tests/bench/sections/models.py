"""The trained networks in the folder that --models names, against ONNX Runtime."""

import json
from pathlib import Path

import numpy as np
import onnx
from layers import exported_layers
from native import Compiled
from peers import ORT, OnnxRuntime
from race import POINTS, Array, Engine, race_batches, race_points, require_agreement
from report import NNC, Findings, figure
from session import Session, Skipped


def with_free_batch(path: Path) -> bytes:
    """Many exporters fix the batch at one row, which would be unfair to ONNX Runtime."""
    model = onnx.load(path)
    constants = {tensor.name for tensor in model.graph.initializer}
    del model.graph.value_info[:]
    for value in (*model.graph.input, *model.graph.output):
        if value.name not in constants and value.type.tensor_type.shape.dim:
            value.type.tensor_type.shape.dim[0].dim_param = "batch"
    return model.SerializeToString()


def batched_peer(session: Session, path: Path, x: Array, expected: Array) -> OnnxRuntime:
    """The file itself if its graph can take a batch, and else its layers as nnc exports them."""
    try:
        peer = OnnxRuntime(with_free_batch(path))
        require_agreement(ORT, peer(x).reshape(len(x), -1), expected)
    except Exception:  # ONNX Runtime's errors have no common base
        peer = OnnxRuntime(exported_layers(session, path).path)
    return peer


def contestants(session: Session, path: Path) -> tuple[Compiled, OnnxRuntime]:
    if path.suffix == ".onnx":
        return Compiled(session, path), OnnxRuntime(path)
    target = "-e", f"load({json.dumps(str(path))}, raw = true)", "--io", "f32"
    return Compiled(session, *target), OnnxRuntime(exported_layers(session, *target).path)


def run(session: Session, findings: Findings) -> None:
    if not session.models:
        raise Skipped("it needs --models")
    paths = sorted(p for p in session.models.rglob("*") if p.suffix in (".onnx", ".nnet"))
    for name, path in session.rows({str(p.relative_to(session.models)): p for p in paths}):
        compiled, peer = contestants(session, path)
        x = compiled.sample()
        expected = np.stack([peer(point[None]).ravel() for point in x[:POINTS]])
        engines: dict[str, Engine] = {NNC: compiled, ORT: peer}
        points = race_points(session, engines, x, expected)
        if path.suffix == ".onnx":
            engines[ORT] = batched_peer(session, path, x[:POINTS], expected)
        batches = race_batches(session, engines, x, expected)

        cost = json.loads(session.call(session.nnc, "cost", path, "--json"))[0]
        params = int(cost["params"]["formula"])
        cells = {"Model": name, "params": f"{params:,}"}
        for call, times in (("Batch", batches), ("One point", points)):
            cells |= {f"{call}: {who}": figure(nanoseconds) for who, nanoseconds in times.items()}
            cells[f"{call}: lead"] = f"{figure(times[ORT] / times[NNC])}x"
        findings.add_row("In f32", cells)
