"""Checks nnc against the tools that write and read ONNX.

    python tests/bench/check_exporters.py PATH_TO_NNC [FOLDER_TO_KEEP_THE_MODELS_IN]

Models fresh from PyTorch, Keras and skl2onnx must give their framework's outputs or ONNX Runtime's,
ONNX's own operator cases must give theirs, and nnc's exports must pass the checker and agree in
ONNX Runtime.
"""

import json
import re
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import torch
from fresh_models import keras_exports, sklearn_exports, torch_exports
from numpy.typing import NDArray
from onnx.backend.test.case import node as node_cases
from skl2onnx import to_onnx
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from torch import nn

Array = NDArray[np.floating]
FEATURES = 6
OPERATORS = re.compile(
    "Gemm|MatMul|BatchNormalization|Add|Sub|Mul|Div|Neg|(Reduce)?(Sum|Mean|Max|Min)|"
    "(Leaky|P)?Relu|(Hard)?Sigmoid|Tanh|Softmax|Abs|Clip|Identity|Flatten|Reshape|Squeeze|"
    "Unsqueeze|Expand|Transpose|Gather|Concat|Split|Slice"
)
EXPORTS = [
    ("product(4, 2, 1e-2)", 4, "f64"),
    ("clamp(1, -0.5, 0.25) @ maximum(2) @ affine([[1, 2], [3, -4]])", 2, "f32"),
    ("parallel(sigmoid(1), relu(1), softmax(2), tanh_layer(1))", 5, "f32"),
]


@dataclass
class Case:
    name: str
    target: list[str]
    points: Array
    expected: Array


class Residual(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first, self.inner = nn.Linear(FEATURES, 8), nn.Linear(8, 8)
        self.last = nn.Linear(8 + FEATURES, 4, bias=False)

    def forward(self, x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        hidden = self.first((x.view(x.size(0), -1) - 0.5) / 2).relu()
        hidden = hidden + self.inner(hidden).tanh()
        left, right = self.last(torch.cat([hidden, x], dim=1)).chunk(2, dim=1)
        return torch.maximum(left, -right.abs()).clamp(-0.3, 0.4), 1 - hidden[:, 1::3].mean(1)


def torch_models() -> dict[str, nn.Module]:
    normalized = nn.Sequential(
        nn.Linear(FEATURES, 9), nn.PReLU(9), nn.BatchNorm1d(9), nn.Dropout(), nn.Linear(9, 3)
    )
    normalized(torch.randn(50, FEATURES) * 3)
    activations = nn.Sequential(nn.Flatten(), nn.Linear(FEATURES, 7))
    for activation in [nn.LeakyReLU(0.2), nn.ReLU6(), nn.Hardsigmoid(), nn.Sigmoid()]:
        activations.extend([activation, nn.Linear(7, 7)])
    return {
        "normalized": normalized,
        "activations": activations.append(nn.Softmax(dim=1)),
        "residual": Residual(),
    }


def torch_cases(folder: Path, points: Array) -> Iterator[Case]:
    x = torch.from_numpy(points)
    for name, model in torch_models().items():
        outputs = model.eval()(x)
        parts = outputs if isinstance(outputs, tuple) else (outputs,)
        expected = torch.cat([part.reshape(len(x), -1) for part in parts], dim=1).detach().numpy()
        open_axes = {"input_names": ["x"], "dynamic_axes": {"x": {0: "batch"}}}
        for style, rows, options in [
            ("opset9", 1, {"dynamo": False, "opset_version": 9}),
            ("opset17_batch5", 5, {"dynamo": False, "opset_version": 17}),
            ("opset13_open", 2, {"dynamo": False, "opset_version": 13, **open_axes}),
            ("dynamo_batch3", 3, {"dynamo": True}),
            ("dynamo_open", 2, {"dynamo": True, "dynamic_shapes": [{0: "batch"}]}),
        ]:
            if (name, style) == ("residual", "opset9"):
                continue  # that opset has no Slice with steps
            path = folder / f"{name}_{style}.onnx"
            torch.onnx.export(model, (x[:rows],), path, verbose=False, **options)
            yield Case(f"PyTorch {name}, {style}", [str(path)], points, expected)


def sklearn_cases(folder: Path, points: Array) -> Iterator[Case]:
    targets = np.abs(points[:, :2]) + points[:, 2:4]
    classes = np.digitize(points[:, 0], [-0.5, 0.5])
    small = {"hidden_layer_sizes": (7, 5), "max_iter": 30, "random_state": 0}
    for name, steps, labels in [
        ("regressor", [StandardScaler(), MLPRegressor(**small)], targets[:, 0]),
        ("two_targets", [MinMaxScaler(), MLPRegressor(activation="tanh", **small)], targets),
        ("ridge", [StandardScaler(), PCA(3), Ridge()], targets),
        ("classifier", [StandardScaler(), MLPClassifier(**small)], classes),
        ("binary", [MLPClassifier(activation="logistic", **small)], classes > 0),
        ("logistic", [LogisticRegression()], classes),
        ("binary_logistic", [LogisticRegression()], classes > 0),
    ]:
        model = make_pipeline(*steps).fit(points, labels * 1)
        path = folder / f"{name}.onnx"
        onnx.save(to_onnx(model, points[:1]), path)
        classifies = hasattr(model, "predict_proba")
        cut = ', output = "output_probability"' if classifies else ""
        expected = model.predict_proba(points) if classifies else model.predict(points)
        yield Case(f"skl2onnx {name}", ["-e", f'load("{path}"{cut})'], points, expected)


def runtime_cases(paths: Iterable[Path], random: np.random.Generator) -> Iterator[Case]:
    """Each point is run by itself, with every open axis of length 1."""
    for path in paths:
        session = onnxruntime.InferenceSession(path)
        shapes = {
            value.name: [length if isinstance(length, int) else 1 for length in value.shape]
            for value in session.get_inputs()
        }
        points, expected = [], []
        for _ in range(8):
            feed = {name: random.normal(size=shape).astype("f") for name, shape in shapes.items()}
            # A ZipMap gives a list of dictionaries.
            outputs = [
                [*y[0].values()] if isinstance(y, list) else y for y in session.run(None, feed)
            ]
            points.append(np.concatenate([x.ravel() for x in feed.values()]))
            expected.append(np.concatenate([np.ravel(y) for y in outputs]))
        yield Case(path.stem, [str(path)], np.array(points), np.array(expected))


def operator_cases(folder: Path) -> Iterator[Case]:
    """ONNX's cases of one supported operator on floats, all inputs but the first made constant."""
    for case in node_cases.collect_testcases(None):
        graph = case.model.graph
        if len(graph.node) != 1 or not OPERATORS.fullmatch(graph.node[0].op_type):
            continue
        inputs, outputs = case.data_sets[0]
        x = inputs[0]
        usable = isinstance(x, np.ndarray) and x.dtype == np.float32 and np.isfinite(x).all()
        if not usable or "training" in case.name or not x.size * outputs[0].size:
            continue
        for value, array in zip(graph.input[1:], inputs[1:], strict=True):
            graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(array), value.name))
        path = folder / f"{case.name}.onnx"
        onnx.save(case.model, path)
        cost = json.loads(run_nnc("cost", "--json", str(path)))
        rows = x.size // int(cost[0]["layers"][0][0])
        expected = np.hstack([output.reshape(rows, -1) for output in outputs])
        yield Case(f"ONNX {case.name}", ["--exact", str(path)], x.reshape(rows, -1), expected)


def export_cases(folder: Path, random: np.random.Generator) -> Iterator[Case]:
    for expression, inputs, io in EXPORTS:
        path = folder / "exported.onnx"
        run_nnc("build", "-e", expression, "--io", io, "-o", str(path))
        onnx.checker.check_model(path, full_check=True)
        points = random.uniform(-1, 1, (40, inputs)).astype(np.float32 if io == "f32" else float)
        expected = onnxruntime.InferenceSession(path).run(None, {"input": points})[0]
        yield Case(f"export of {expression}", ["-e", expression], points, expected)


def run_nnc(*arguments: str) -> str:
    return subprocess.check_output([sys.argv[1], *arguments], text=True)


def fault(case: Case, folder: Path) -> str | None:
    np.save(folder / "x.npy", case.points)
    command = [sys.argv[1], "run", *case.target, folder / "x.npy", "-o", folder / "y.npy"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        return result.stderr.strip()
    found, expected = np.load(folder / "y.npy"), case.expected.reshape(len(case.points), -1)
    if found.shape != expected.shape:
        return f"shape {found.shape}, not {expected.shape}"
    error = np.abs(found - expected).max()
    return None if error <= 1e-4 * np.abs(expected).max() else f"off by {error:.3g}"


def main() -> int:
    warnings.simplefilter("ignore")
    torch.manual_seed(0)
    random = np.random.default_rng(0)
    points = random.normal(size=(40, FEATURES)).astype(np.float32)
    failures = 0
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        kept = Path(sys.argv[2]) if len(sys.argv) > 2 else folder
        for title, cases in [
            ("exports", export_cases(folder, random)),
            ("skl2onnx models", sklearn_cases(folder, points)),
            ("PyTorch models", torch_cases(folder, points)),
            ("scikit-learn pipelines", runtime_cases(sklearn_exports(kept), random)),
            ("deployed PyTorch models", runtime_cases(torch_exports(kept), random)),
            ("Keras models", runtime_cases(keras_exports(kept), random)),
            ("operator cases", operator_cases(folder)),
        ]:
            results = {case.name: fault(case, folder) for case in cases}
            faults = [f"{case}: {text}" for case, text in results.items() if text]
            print(
                *faults, f"{len(results) - len(faults)} of {len(results)} {title} match", sep="\n"
            )
            failures += len(faults) if results else 1
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
