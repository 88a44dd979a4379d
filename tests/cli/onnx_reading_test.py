"""A model is read as ONNX Runtime runs it, at every length of its batch, or else it is refused."""

import subprocess
import unittest
from typing import Any

import numpy as np
import onnx
import onnxruntime
from harness import NNC, CommandTest
from numpy.typing import NDArray
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper

Array = NDArray[Any]
OPSETS = [helper.make_opsetid("", 18), helper.make_opsetid("local", 1)]

# Whole networks as exporters spell them: opset, input shape, weights' shapes, and nodes.
EXPORTED = {
    "MATLAB": (
        8,
        "1,1,1,3",
        {"mean": (1, 1, 1, 3), "w": (4, 1, 1, 3), "b": (4,), "v": (2, 4, 1, 1)},
        "s = Sub(x, mean) c = Conv(s, w, b) r = Relu(c) d = Conv(r, v) y = Flatten(d)",
    ),
    "TensorFlow": (
        11,
        "unk,3",
        {"w": (3, 4), "b": (4,), "v": (4, 2)},
        "m = MatMul(x, w) a = Add(m, b) t = Tanh(a) n = MatMul(t, v) y = Identity(n)",
    ),
    "PyTorch's view": (
        13,
        "n,1,2,2",
        {"w": (3, 4), "b": (3,)},
        """s = Shape(x) zero = Constant<value_int = 0>() n = Gather(s, zero)
        first = Constant<value_ints = [0]>() u = Unsqueeze(n, first)
        rest = Constant<value_ints = [-1]>() c = Concat<axis = 0>(u, rest) r = Reshape(x, c)
        g = Gemm<transB = 1>(r, w, b) y = LeakyRelu(g)""",
    ),
    "normalized images, channels last": (
        9,
        "5,2,2,2",
        {"mean": (1, 2, 1, 1), "spread": (1, 2, 1, 1), "w": (8, 3), "b": (3,)},
        """t = Transpose<perm = [0, 3, 1, 2]>(x) s = Sub(t, mean) d = Div(s, spread)
        f = Flatten(d) g = Gemm(f, w, b) y = Sigmoid(g)""",
    ),
}


def model_of(nodes: list[NodeProto], shape: list[Any], **parts: Any) -> ModelProto:
    x = helper.make_tensor_value_info("x", TensorProto.FLOAT, shape)
    y = helper.make_tensor_value_info(nodes[-1].output[0], TensorProto.FLOAT, None)
    functions = parts.pop("functions", [])
    graph = helper.make_graph(nodes, "g", [x], [y], **parts)
    return helper.make_model(graph, opset_imports=OPSETS, ir_version=10, functions=functions)


def runtime(model: ModelProto, x: Array) -> Array | None:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.intra_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    try:
        session = onnxruntime.InferenceSession(model.SerializeToString(), options)
        return np.asarray(session.run(None, {"x": x})[0])
    except Exception:  # the runtime's errors share no other base
        return None


class RandomGraph:
    """A chain of operators that is valid on `x`, with no regard for which axis is the batch."""

    def __init__(self, seed: int) -> None:
        self.random = np.random.default_rng(seed)
        self.x = self.random.normal(size=(3, 2, 3)[: self.random.integers(2, 4)]).astype("f")
        self.open = seed % 3 > 0
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        values = [("x", self.x.shape)]
        while len(values) < 4:
            count = len(self.nodes)
            name = self.step(*values[-1], values[self.random.integers(len(values))][0])
            y = runtime(self.model(), self.x)
            if y is not None and y.size and y.ndim:
                values.append((name, y.shape))
            else:
                del self.nodes[count:]

    def model(self) -> ModelProto:
        shape = ["n" if self.open else len(self.x), *self.x.shape[1:]]
        return model_of(self.nodes, shape, initializer=self.constants)

    def node(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        names = [i if isinstance(i, str) else self.constant(i) for i in inputs]
        self.nodes.append(helper.make_node(operator, names, [f"v{len(self.nodes)}"], **attributes))
        return str(self.nodes[-1].output[0])

    def constant(self, numbers: Any) -> str:
        name = f"c{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(numbers), name))
        return name

    def step(self, x: str, shape: tuple[int, ...], other: str) -> str:
        random, node, rank = self.random, self.node, len(shape)
        axis, coin = int(random.integers(rank)), int(random.integers(2))

        def weights(*dims: int) -> Array:
            return random.normal(size=dims).astype("f")

        def length() -> str:
            return node("Gather", node("Shape", other), [coin])

        steps = [
            lambda: node("Relu", x),
            lambda: node(["Add", "Max"][coin], x, other),
            lambda: node("Mul", x, weights(*shape[axis:])),
            lambda: node("MatMul", x, weights(*(shape[-1], 2)[: 1 + coin])),
            lambda: node("MatMul", weights(*(2, shape[max(rank - 2, 0)])[coin:]), x),
            lambda: node("Gemm", x, weights(shape[-1 + coin], 2), transA=coin),
            lambda: node("Gemm", weights(2, shape[-coin]), x, transB=coin),
            lambda: node("Softmax", x, axis=axis),
            lambda: node("ReduceMean", x, [axis], keepdims=coin),
            lambda: node("Transpose", x, perm=random.permutation(rank).tolist()),
            lambda: node("Flatten", x, axis=axis + coin),
            lambda: node("Reshape", x, [[0, -1], [-1, shape[-1]], [3, -1], [-1]][axis % 3 + coin]),
            lambda: node("Reshape", x, node("Concat", length(), [-1], axis=0)),
            lambda: node("Reshape", x, node("Concat", [-1], length(), axis=0)),
            lambda: node("Expand", x, node("Shape", other)),
            lambda: node("Add", x, node("Cast", length(), to=TensorProto.FLOAT)),
            lambda: node("Add", x, node("ConstantOfShape", node("Shape", other))),
            lambda: node("Unsqueeze", x, [axis + coin]),
            lambda: node("Squeeze", x),
            lambda: node("Concat", x, other, axis=axis),
            lambda: node("Gather", x, [0, [0, 0]][coin], axis=axis),
            lambda: node("Slice", x, [coin], [[4, 2**62][axis % 2]], [axis]),
            lambda: node("Mul", x, other),
            lambda: node("MatMul", x, other),
            lambda: node("MatMul", x, weights(shape[0], shape[-1], 2)),
            lambda: node("Einsum", x, other, equation=["a...,a...->a...", "...a,...a"][coin]),
            lambda: node("Conv", x, weights(2, shape[1 % rank], 2), pads=[coin, 1]),
            lambda: node("LayerNormalization", x, weights(*shape[axis:]), axis=axis, epsilon=1.0),
            lambda: node("LogSoftmax", x, axis=axis),
            lambda: node("CumSum", x, axis),
            lambda: node("Pad", x, [coin, 1], np.float32(1), [axis]),
            lambda: node("Tile", x, [1 + (i == axis) for i in range(rank)]),
            lambda: node("GatherElements", x, node("ArgMax", other, axis=axis), axis=axis),
            lambda: node("Where", node("Less", x, weights(1)), other, x),
        ]
        return str(steps[random.integers(len(steps))]())


def holds_rows(y: Array, rows: Array) -> bool:
    """Whether `y` is these rows, with the batch along any one axis; or is each one of them."""
    if y.size == rows.shape[1]:
        return bool(np.allclose(rows, y.ravel(), atol=1e-4))
    return y.size == rows.size and any(
        np.allclose(
            y.reshape(outer, len(rows), -1).swapaxes(0, 1).reshape(rows.shape), rows, atol=1e-4
        )
        for outer in range(1, rows.shape[1] + 1)
        if rows.shape[1] % outer == 0
    )


class ReadingTest(CommandTest):
    def read_on(self, model: ModelProto, x: Array) -> Array | None:
        """The results for each row of x, or for x as one point; None if the model is refused."""
        onnx.save(model, self.folder / "m.onnx")
        for rows in (len(x), 1):
            np.save(self.folder / "x.npy", x.reshape(rows, -1))
            command = [NNC, "run", "m.onnx", "x.npy", "-o", "y.npy"]
            run = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
            if run.returncode == 0:
                return np.asarray(np.load(self.folder / "y.npy"))
            self.assertEqual(run.returncode, 1, run.stderr)
        return None

    def assert_read(self, model: ModelProto, x: Array) -> None:
        found, wanted = self.read_on(model, x), runtime(model, x)
        assert found is not None and wanted is not None
        np.testing.assert_allclose(found.ravel(), wanted.ravel(), atol=1e-5)

    def test_random_graphs_are_read_rightly_or_refused(self) -> None:
        read = 0
        for seed in range(80):
            graph = RandomGraph(seed)
            model, x = graph.model(), graph.x
            if graph.open:
                x = graph.random.normal(size=(5, *x.shape[1:])).astype("f")
            found, wanted = self.read_on(model, x), runtime(model, x)
            if wanted is None and found is not None:  # then it runs on one row only
                found, wanted = found[:1], runtime(model, x[:1])
            with self.subTest(seed=seed, graph=onnx.printer.to_text(model.graph)):
                self.assertTrue(found is not None or graph.open)
                self.assertTrue(found is None or (wanted is not None and holds_rows(wanted, found)))
            read += found is not None and graph.open
        self.assertGreater(read, 5)

    def test_local_functions_with_attributes_defaults_and_overloads(self) -> None:
        leaky = helper.make_node("LeakyRelu", ["a"], ["b"])
        leaky.attribute.add(name="alpha", ref_attr_name="slope", type=onnx.AttributeProto.FLOAT)
        default = helper.make_attribute("slope", 0.25)
        twice = [
            helper.make_node("Leak", ["a"], ["x"], domain="local"),
            helper.make_node("Leak", ["x"], ["b"], domain="local", slope=3.0),
        ]
        negated = [helper.make_node("Neg", ["a"], ["b"])]
        functions = [
            helper.make_function("local", "Leak", ["a"], ["b"], [leaky], OPSETS, [], [default]),
            helper.make_function("local", "F", ["a"], ["b"], twice, OPSETS),
            helper.make_function("local", "F", ["a"], ["b"], negated, OPSETS, overload="minus"),
        ]
        nodes = [
            helper.make_node("F", ["x"], ["b"], domain="local"),
            helper.make_node("F", ["b"], ["y"], domain="local", overload="minus"),
        ]
        found = self.read_on(model_of(nodes, ["n", 2], functions=functions), np.array([[2.0, -4]]))
        np.testing.assert_array_equal(found, [[-2, 3]])

    def test_functions_that_never_end_or_keep_doubling_are_refused(self) -> None:
        for step, words in ((0, "calls itself"), (1, "past the limit")):
            functions = [
                helper.make_function(
                    "local",
                    f"F{i}",
                    ["a"],
                    ["c"],
                    [
                        helper.make_node(f"F{i + step}", a, b, domain="local")
                        for a, b in ("ab", "bc")
                    ],
                    OPSETS,
                )
                for i in range(60)
            ]
            nodes = [helper.make_node("F0", ["x"], ["y"], domain="local")]
            onnx.save(model_of(nodes, [1], functions=functions), self.folder / "m.onnx")
            self.assert_refused(words, "cost", "m.onnx")

    def test_shapes_give_open_axes_a_length(self) -> None:
        nodes = [helper.make_node("ReduceMax", ["x"], ["y"])]
        onnx.save(model_of(nodes, ["n", 1]), self.folder / "m.onnx")
        self.assert_refused("shapes = [[?, 1]]", "cost", "m.onnx")
        for target in (
            ["m.onnx", "--shapes", "[3, 1]"],
            ["-e", 'load("m.onnx", shapes = [[3, 1]])'],
            ["-e", 'load("m.onnx", shapes = [1, 1]) @ load("m.onnx", shapes = [3, 1])'],
        ):
            self.assertEqual(self.nnc("run", *target, "--at", "1,5,2").stdout, "5\n")
        self.assert_refused("positive whole number", "cost", "m.onnx", "--shapes", "[0, 1]")
        self.assert_refused("one list for each input", "cost", "m.onnx", "--shapes", "[[1], [1]]")

    def test_exporters_spellings(self) -> None:
        random = np.random.default_rng(0)
        for exporter, (opset, shape, weights, nodes) in EXPORTED.items():
            model = onnx.parser.parse_model(
                f'<ir_version: 7, opset_import: ["": {opset}, "ai.onnx.ml": 1]>'
                f"g (float[{shape}] x) => (float[?,?] y) {{ {nodes} }}"
            )
            for name, dims in weights.items():
                values = random.normal(size=dims).astype("f")
                model.graph.initializer.append(numpy_helper.from_array(values, name))
            lengths = [int(length) if length.isdigit() else 4 for length in shape.split(",")]
            with self.subTest(exporter):
                self.assert_read(model, random.normal(size=lengths).astype("f"))

    def test_sparse_initializers(self) -> None:
        values = numpy_helper.from_array(np.array([2, -3], "f"), "w")
        for indices in ([1, 5], [[0, 1], [1, 2]]):
            w = helper.make_sparse_tensor(
                values, numpy_helper.from_array(np.array(indices)), [2, 3]
            )
            nodes = [helper.make_node("MatMul", ["x", "w"], ["y"])]
            model = model_of(nodes, ["n", 2], sparse_initializer=[w])
            self.assert_read(model, np.array([[1, 10], [3, 5]], "f"))


if __name__ == "__main__":
    unittest.main()
