"""A loaded model's default code rounds no worse than ONNX Runtime running the graph as written.

Both are measured against the same graph evaluated in rationals.
"""

import unittest
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np
import onnxruntime
from harness import CommandTest
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper

Array = NDArray[Any]
Value = tuple[str, Array]  # a tensor's name, and its exact value at each point

WIDTH = 4
FACTOR = 8

exact = np.vectorize(lambda number: Fraction(float(number)), otypes=[object])


class Model:
    """Writes a graph, and evaluates it exactly as it grows."""

    def __init__(self, seed: int, dtype: type, width: int = WIDTH) -> None:
        self.random = np.random.default_rng(seed)
        self.dtype = dtype
        self.big = 1e6 if dtype is np.float32 else 1e14
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self.centre = (self.random.uniform(-1, 1, width) * self.big / 100).astype(dtype)
        cloud = self.random.uniform(-1, 1, (5, 32, width))
        groups = [
            cloud[0],
            cloud[1] * 1e-3,
            cloud[2] * 1e3,
            cloud[3] * 1e12,
            cloud[4] + self.centre,
        ]
        self.points = np.concatenate(groups).astype(dtype)
        self.group_count = len(groups)
        self.input: Value = ("x", exact(self.points))

    def constant(self, numbers: Any) -> Value:
        array = np.asarray(numbers, self.dtype)
        self.constants.append(numpy_helper.from_array(array, f"c{len(self.constants)}"))
        return self.constants[-1].name, exact(array)

    def node(
        self, operator: str, meaning: Callable[..., Array], *inputs: Value, **attributes: Any
    ) -> Value:
        name = f"v{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, [i[0] for i in inputs], [name], **attributes))
        return name, meaning(*(i[1] for i in inputs))

    def add(self, a: Value, b: Value) -> Value:
        return self.node("Add", np.add, a, b)

    def subtract(self, a: Value, b: Value) -> Value:
        return self.node("Sub", np.subtract, a, b)

    def scale(self, x: Value, factors: Any) -> Value:
        return self.node("Mul", np.multiply, x, self.constant(factors))

    def relu(self, x: Value) -> Value:
        return self.node("Relu", lambda v: np.maximum(v, 0), x)

    def gemm(self, x: Value, weights: Any, bias: Any) -> Value:
        return self.node(
            "Gemm", lambda v, w, b: v @ w + b, x, self.constant(weights), self.constant(bias)
        )

    def dense(self, x: Value, size: float = 1) -> Value:
        weights = self.random.normal(size=(WIDTH + 1, WIDTH)) * size
        return self.gemm(x, weights[1:], weights[0])

    def far(self) -> float:
        return float(self.random.choice([1e3, 1e9, 1e30, np.finfo(np.float32).max]))

    def serialized(self, y: Value) -> bytes:
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(self.dtype))
        x, result = (
            helper.make_tensor_value_info(name, kind, ["n", v.shape[1]])
            for name, v in (self.input, y)
        )
        graph = helper.make_graph(self.nodes, "g", [x], [result], self.constants)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
        return bytes(model.SerializeToString())


def layer(m: Model, x: Value) -> Value:
    return m.relu(m.dense(x))


def two_products(m: Model, x: Value) -> Value:
    return m.dense(m.dense(x))


def skip(m: Model, x: Value) -> Value:
    return m.add(x, m.dense(layer(m, x)))


def clip(m: Model, x: Value) -> Value:
    ends = m.constant(-m.far()), m.constant(m.random.choice([0.5, m.far()]))
    return m.node("Clip", lambda v, low, high: np.minimum(np.maximum(v, low), high), x, *ends)


def floor(m: Model, x: Value) -> Value:
    return m.node("Max", np.maximum, m.constant([-m.far() for _ in range(WIDTH)]), x)


def cap(m: Model, x: Value) -> Value:
    return m.node("Min", np.minimum, x, m.constant(m.far()))


def masked_maximum(m: Model, x: Value) -> Value:
    masked = m.add(x, m.constant(m.random.permutation([0, 0, -1e9, -m.far()])))
    top = m.node("ReduceMax", lambda v: v.max(axis=1, keepdims=True), masked, axes=[1])
    return m.scale(top, m.random.normal(size=WIDTH))


def unequal_minimum(m: Model, x: Value) -> Value:
    return m.node("Min", np.minimum, x, m.add(m.dense(x), m.constant(m.big)))


def scaler(m: Model, x: Value) -> Value:
    return m.scale(m.subtract(x, m.constant(m.centre)), m.random.uniform(1, 9, WIDTH))


def two_offsets(m: Model, x: Value) -> Value:
    return m.add(m.subtract(x, m.constant(m.centre)), m.constant(m.random.normal(size=WIDTH)))


def there_and_back(m: Model, x: Value) -> Value:
    return m.subtract(m.add(x, m.constant(m.big)), m.constant(m.big))


def tiny_then_huge(m: Model, x: Value) -> Value:
    return m.scale(m.relu(m.dense(x, 1e-25)), 1e25)


def absolute(m: Model, x: Value) -> Value:
    return m.node("Abs", np.abs, x)


def batch_normalization(m: Model, x: Value) -> Value:
    scale, bias = (m.constant(m.random.normal(size=WIDTH)) for _ in range(2))
    operands = x, scale, bias, m.constant(m.centre), m.constant([4] * WIDTH)
    return m.node(
        "BatchNormalization",
        lambda v, s, b, mean, _: (v - mean) * s / 2 + b,
        *operands,
        epsilon=0.0,
    )


def steep_leak(m: Model, x: Value) -> Value:
    slopes = m.constant([3.3, -2.7, 0.1, 1])
    return m.node("PRelu", lambda v, slope: np.where(v < 0, v * slope, v), x, slopes)


def hard_sigmoid(m: Model, x: Value) -> Value:
    return m.node("HardSigmoid", lambda v: np.clip(v / 4 + Fraction(1, 2), 0, 1), x, alpha=0.25)


def product(m: Model, x: Value) -> Value:
    """Of very unequal factors, which a difference of squares would lose."""
    return m.node("Mul", np.multiply, m.dense(x, 1e-12), m.subtract(x, m.constant(m.centre)))


def quotient(m: Model, x: Value) -> Value:
    return m.node("Div", np.divide, x, m.add(absolute(m, m.dense(x)), m.constant(1)))


def centred_square(m: Model, x: Value) -> Value:
    centred = m.subtract(x, m.constant(m.centre))
    return m.node("Mul", np.multiply, centred, centred)


def choice(m: Model, x: Value) -> Value:
    other = m.add(m.dense(x), m.constant(m.big))
    return m.node("Where", np.where, m.node("Less", np.less, x, other), x, other)


def running_sum(m: Model, x: Value) -> Value:
    m.constants.append(numpy_helper.from_array(np.array(1), "axis"))
    centred = m.subtract(x, m.constant(m.centre))
    return m.node("CumSum", lambda v, _: v.cumsum(axis=1), centred, ("axis", np.empty(0)))


STEPS = [
    layer,
    two_products,
    skip,
    clip,
    floor,
    cap,
    masked_maximum,
    unequal_minimum,
    scaler,
    two_offsets,
    there_and_back,
    tiny_then_huge,
    absolute,
]


class AccuracyTest(CommandTest):
    def run_file(self, name: str, points: Array) -> Array:
        np.save(self.folder / "x.npy", points)
        self.nnc("run", name, "x.npy", "-o", "y.npy")
        return np.load(self.folder / "y.npy").reshape(len(points), -1)

    def assert_as_accurate(self, model: Model, y: Value) -> None:
        (self.folder / "m.onnx").write_bytes(model.serialized(y))
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(model.serialized(y), options)
        theirs = session.run(None, {"x": model.points})[0]
        ours = self.run_file("m.onnx", model.points)
        story = [node.op_type for node in model.nodes]
        self.assertTrue(np.isfinite(ours).all(), story)
        for rows in np.split(np.arange(len(ours)), model.group_count):
            right = y[1][rows]
            our_error, their_error = (
                float(abs(exact(v[rows]) - right).max()) for v in (ours, theirs)
            )
            last_place = float(abs(right).max()) * float(np.finfo(model.dtype).eps)
            self.assertLessEqual(our_error, FACTOR * (their_error + last_place), (rows[0], story))

    def test_random_graphs(self) -> None:
        for seed in range(2 * len(STEPS)):
            with self.subTest(seed=seed):
                model = Model(seed, np.float64 if seed % 2 else np.float32)
                y = STEPS[seed // 2](model, model.input)
                for step in model.random.integers(len(STEPS), size=2):
                    y = STEPS[step](model, y)
                self.assert_as_accurate(model, model.dense(y))

    def test_neurons_of_one_input_with_a_far_kink(self) -> None:
        for weight in (1e-9, -1e-9, 1e-42):
            model = Model(0, np.float32, width=1)
            hidden = model.gemm(model.input, [[1.3, -0.7, weight, 0.4]], [0.1, 0.2, 0.9, -0.3])
            y = model.gemm(model.relu(hidden), [[0.3], [1.1], [-0.8], [0.6]], [0.1])
            self.assert_as_accurate(model, y)

    def test_neurons_with_kinks_around_a_large_offset(self) -> None:
        for last in ([[0.3], [-0.3]], [[0.3], [0.7]]):
            for sign in (1, -1):
                model = Model(1, np.float32, width=1)
                centre = model.centre[0]
                hidden = model.gemm(model.input, [[-1, sign]], [centre, -sign * (centre + 0.5)])
                self.assert_as_accurate(model, model.gemm(model.relu(hidden), last, [0.1]))

    def test_operators_that_the_runtime_has_in_f32_only(self) -> None:
        for step in (batch_normalization, steep_leak, hard_sigmoid):
            model = Model(0, np.float32)
            self.assert_as_accurate(model, model.dense(step(model, model.input)))

    def test_products_quotients_and_choices(self) -> None:
        for step in (product, quotient, centred_square, choice, running_sum):
            for dtype in (np.float32, np.float64):
                with self.subTest(step=step.__name__, dtype=dtype):
                    model = Model(2, dtype)
                    self.assert_as_accurate(model, model.dense(step(model, model.input)))

    def test_a_layer_normalization_far_from_zero(self) -> None:
        def normalized(v: Array, scale: Array) -> Array:
            centred = v - v.mean(axis=1, keepdims=True)
            variance = (centred * centred).mean(axis=1, keepdims=True).astype(float)
            return np.asarray(centred / exact(np.sqrt(variance + float(np.float32(1e-5)))) * scale)

        model = Model(0, np.float32)
        model.points[:32] += 1000
        x = "x", exact(model.points)
        y = model.node("LayerNormalization", normalized, x, model.constant([1, 2, 3, 4]))
        self.assert_as_accurate(model, y)

    def test_a_model_stays_accurate_when_it_is_used_twice(self) -> None:
        model = Model(0, np.float32)
        (self.folder / "m.onnx").write_bytes(model.serialized(unequal_minimum(model, model.input)))
        self.write("twice.nn", 'net m = load("m.onnx")\nexport net twice = m @ m\n')
        points = model.points[:32]
        np.testing.assert_array_equal(self.run_file("twice.nn", points), points)

    def test_a_softmax_takes_the_lowest_float_as_a_mask(self) -> None:
        model = Model(0, np.float32)
        y = model.node("Softmax", lambda v: v, model.input)
        (self.folder / "m.onnx").write_bytes(model.serialized(y))
        top = np.finfo(np.float32).max
        points = np.array([[1, -top, 1, -top], [top, -top, 0, 0]], np.float32)
        np.testing.assert_allclose(
            self.run_file("m.onnx", points), [[0.5, 0, 0.5, 0], [1, 0, 0, 0]]
        )

    def test_a_mask_passes_through_sums_and_layers(self) -> None:
        def shifted(m: Model, x: Value) -> Value:
            return m.add(x, m.constant([1, -2, 3, -4]))

        def rectified(m: Model, x: Value) -> Value:
            return m.dense(m.relu(m.dense(m.relu(x))))

        for step in (shifted, rectified):
            for dtype in (np.float32, np.float64):
                model = Model(0, dtype)
                model.points[::3, 1] = np.finfo(dtype).min
                self.assert_as_accurate(model, step(model, ("x", exact(model.points))))

    def test_an_overflow_that_a_relu_would_hide_is_nan(self) -> None:
        model = Model(0, np.float32, width=2)
        halves = model.gemm(model.input, [[0.7, 0.6], [-0.7, 0.1]], [0, 0])
        y = model.relu(model.add(model.scale(halves, [8, 8]), model.constant([3, 3])))
        (self.folder / "m.onnx").write_bytes(model.serialized(y))
        low = np.finfo(np.float32).min
        rows = np.array([[low, low], [0, 0], [-np.inf, 0], [np.nan, 0]], np.float32)
        for copies in (1, 50):
            results = self.run_file("m.onnx", np.tile(rows, (copies, 1)))
            expected = [[np.nan] * 2, [3, 3], [np.nan] * 2, [np.nan] * 2]
            np.testing.assert_array_equal(results, np.tile(expected, (copies, 1)))

    def test_an_infinite_limit_is_none(self) -> None:
        model = Model(0, np.float32)
        model.constants.append(
            numpy_helper.from_array(np.array([-np.inf, 0, -np.inf, 0], np.float32), "low")
        )
        y = model.node("Max", lambda v, _: v, model.input, ("low", np.empty(0)))
        (self.folder / "m.onnx").write_bytes(model.serialized(y))
        points = np.array([[-1e30, -1e30, 0.3, 1e30]], np.float32)
        np.testing.assert_array_equal(self.run_file("m.onnx", points), points * [1, 0, 1, 1])

    def test_nnet_clips_and_centres_without_loss(self) -> None:
        self.write("m.nnet", "1,1,1,1,\n1,1,\n0,\n-1e18,\n1e18,\n1e15,0,\n3,1,\n0.7,\n0.1,\n")
        y = self.run_file("m.nnet", np.array([[1e15 + 0.125]]))
        self.assertAlmostEqual(y[0, 0], 0.125 / 3 * 0.7 + 0.1, places=15)

    def test_an_exported_construction_keeps_its_closed_form(self) -> None:
        for target, name in (("square(12, 2)", "s.nnet"), ("product(4, 2, 1e-3)", "p.onnx")):
            self.nnc("build", "-e", target, "-o", name)
            self.assertIn("chord", self.nnc("build", name, "-o", "m.o", "--dump", "ir").stdout)


if __name__ == "__main__":
    unittest.main()
