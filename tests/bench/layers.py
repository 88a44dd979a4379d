"""A network as plain dense layers: what the peers are given, and the judge of every answer."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import scipy.special
from onnx import helper, numpy_helper
from race import Array
from session import Session

ACTIVATIONS = {"relu": lambda z: np.maximum(z, 0), "tanh": np.tanh, "sigmoid": scipy.special.expit}


@dataclass
class Layers:
    maps: list[tuple[Array, Array]]  # weights, a row for each output, and biases
    path: Path  # the same as an ONNX file
    activation: str = "relu"

    @property
    def dtype(self) -> np.dtype:
        return self.maps[0][0].dtype

    @property
    def widths(self) -> list[int]:
        return [self.maps[0][0].shape[1], *(len(bias) for _, bias in self.maps)]

    @property
    def weights(self) -> int:
        return sum(weights.size for weights, _ in self.maps)

    @property
    def params(self) -> int:
        return self.weights + sum(self.widths[1:])

    def __call__(self, x: Array) -> Array:
        """In f64, whatever the type of the weights."""
        x = x.astype(np.float64)
        for index, (weights, bias) in enumerate(self.maps):
            x = (ACTIVATIONS[self.activation](x) if index else x) @ weights.T + bias
        return x


def save(layers: Layers) -> None:
    nodes, constants, value = [], [], "x"
    for k, (weights, bias) in enumerate(layers.maps):
        if k:
            nodes.append(helper.make_node(layers.activation.title(), [value], [f"a{k}"]))
            value = f"a{k}"
        nodes.append(helper.make_node("Gemm", [value, f"w{k}", f"b{k}"], [f"z{k}"], transB=1))
        constants += [numpy_helper.from_array(weights, f"w{k}")]
        constants += [numpy_helper.from_array(bias, f"b{k}")]
        value = f"z{k}"
    kind = helper.np_dtype_to_tensor_dtype(layers.dtype)
    x = helper.make_tensor_value_info("x", kind, ["batch", layers.widths[0]])
    y = helper.make_tensor_value_info(value, kind, ["batch", layers.widths[-1]])
    graph = helper.make_graph(nodes, "layers", [x], [y], constants)
    opset = helper.make_opsetid("", 17)
    onnx.save(helper.make_model(graph, opset_imports=[opset], ir_version=8), layers.path)


def random_layers(
    session: Session, widths: Sequence[int], dtype: str = "float32", activation: str = "relu"
) -> Layers:
    """With He's initialization, under which half of the ReLUs are zero at a point."""
    random = np.random.default_rng(list(widths))
    maps = [
        (
            random.normal(0, (2 / inputs) ** 0.5, (outputs, inputs)).astype(dtype),
            random.normal(0, 0.1, outputs).astype(dtype),
        )
        for inputs, outputs in itertools.pairwise(widths)
    ]
    layers = Layers(maps, session.path(".onnx"), activation)
    save(layers)
    return layers


def exported_layers(session: Session, *target: str | Path) -> Layers:
    """The papers' layers of a ReLU network, as nnc exports them."""
    path = session.path(".onnx")
    # The races compare the answers, so the export need not refuse an inaccurate network.
    session.call(session.nnc, "build", *target, "--tolerance", "1e300", "-o", path)
    graph = onnx.load(path).graph
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    maps = []
    for node in graph.node:
        if node.op_type == "Gemm":
            weights, bias = (constants[name] for name in node.input[1:])
            transposed = any(a.name == "transB" and a.i for a in node.attribute)
            maps.append((weights if transposed else weights.T.copy(), bias))
    return Layers(maps, path)


Network = str | list[int]  # a .nn expression, or the widths of a random dense network
Target = tuple[str | Path, ...]  # as on nnc's command line


def target_and_layers(
    session: Session, network: Network, dtype: str = "float32"
) -> tuple[Target, Layers]:
    if isinstance(network, str):
        return ("-e", network), exported_layers(session, "-e", network)
    layers = random_layers(session, network, dtype)
    return (layers.path,), layers


def named(*networks: Network) -> dict[str, Network]:
    return {
        f"`{net}`" if isinstance(net, str) else f"Dense {', '.join(map(str, net))}": net
        for net in networks
    }
