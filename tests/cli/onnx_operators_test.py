"""Small graphs of each family of operators give what ONNX Runtime gives, with the batch open.

A case is the shapes of its inputs and its nodes in ONNX's text syntax. `$2x3` stands for random
weights of that shape, `#1,2#` for a list of integers, `#1` for one, and `@0.5` for a float.
"""

import re
import unittest
from typing import Any

import numpy as np
import onnx
import onnxruntime
from harness import CommandTest
from numpy.typing import NDArray
from onnx import ModelProto, numpy_helper

Array = NDArray[Any]
ROWS = 3

WINDOWS = [
    ("n,2,5,4", "c = Conv<pads = [1, 0, 2, 1], strides = [2, 1]>(x, $3x2x3x2, $3) y = Relu(c)"),
    ("n,4,7", "y = Conv<group = 2, dilations = [2], pads = [2, 1]>(x, $6x2x3)"),
    ("n,2,4,5", 'y = Conv<auto_pad = "SAME_LOWER", strides = [2, 2], group = 2>(x, $2x1x3x2)'),
    ("n,1,3", "p = Pad(x, #0,0,4,0,0,1#) y = Conv(p, $2x1x2, $2)"),
    (
        "n,4,2,3",
        """y = ConvTranspose<strides = [2, 3], pads = [1, 0, 0, 1], output_padding = [1, 0],
        group = 2>(x, $4x3x3x2, $6)""",
    ),
    ("n,1,4", 'y = ConvTranspose<strides = [2], auto_pad = "SAME_UPPER">(x, $1x2x3)'),
    (
        "n,2,5,5",
        """y = MaxPool<kernel_shape = [2, 3], strides = [2, 2], pads = [1, 0, 1, 1],
        ceil_mode = 1>(x)""",
    ),
    (
        "n,2,6",
        """a = AveragePool<kernel_shape = [3], strides = [2], pads = [1, 1], ceil_mode = 1,
        count_include_pad = 1>(x) y = AveragePool<kernel_shape = [2], pads = [1, 0]>(a)""",
    ),
    ("n,2,2,3", "a = GlobalMaxPool(x) b = GlobalAveragePool(x) y = Sub(a, b)"),
]

REARRANGEMENTS = [
    (
        "n,3,4",
        """a = Pad<mode = "reflect">(x, #0,2,0,0,1,3#) b = Pad<mode = "edge">(a, #0,-1,2,0,1,0#)
        c = Pad<mode = "wrap">(b, #0,1,0,0,0,2#) y = Pad(c, #1,-2#, @0.5, #-1#)""",
    ),
    ("n,2,3", "t = Tile(x, #1,2,3#) u = Trilu(t, #1) y = Trilu<upper = 0>(u, #3)"),
    ("n,2", "s = Shape<end = 1>(x) r = Concat<axis = 0>(s, #1#) t = Tile($1x2, r) y = Add(x, t)"),
    ("n,1,2,3", 'y = Resize<mode = "linear", axes = [2, 3]>(x, , , #5,4#)'),
    (
        "n,1,3",
        """s = Shape<end = 2>(x) z = Concat<axis = 0>(s, #7#) y = Resize(x, , , z)
        y2 = Resize<coordinate_transformation_mode = "asymmetric", nearest_mode = "floor">
        (x, , , z)""",
    ),
    ("n,3", "r = Relu(x) s = Shape(x) t = Shape(r) m = Max(s, t) y = Reshape(r, m)"),
    ("2,n,3", "f = Reshape(x, #-1,3#) g = Gemm(f, $3x2, $2) r = Relu(g) y = Reshape(r, #2,-1,2#)"),
    ("n,2,4", "a = CumSum(x, #1) y = CumSum<exclusive = 1, reverse = 1>(a, #-1)"),
    (
        "n,8,1,2",
        """a = DepthToSpace<blocksize = 2, mode = "CRD">(x) b = SpaceToDepth<blocksize = 2>(a)
        c = Relu(b) y = DepthToSpace<blocksize = 2>(c)""",
    ),
    (
        "n,4",
        """s = Shape<end = 1>(x) r = Concat<axis = 0>(s, #2#) i = Expand(#-1,1#, r)
        g = GatherElements<axis = 1>(x, i) j = Expand(#0,2#, r)
        y = ScatterElements<axis = 1, reduction = "add">(x, j, g)""",
    ),
    (
        "n,4",
        """t = Transpose(x) i = Unsqueeze(#3,0#, #1#) g = GatherND(t, i) r = Relu(g)
        j = Unsqueeze(#1,2#, #1#) s = ScatterND(t, j, r) y = Transpose(s)""",
    ),
    (
        "n,3",
        """s = Shape(x) n = Gather(s, #0) r = Range(#0, n, #1) rows = Reshape(r, #-1,1#)
        both = Shape(rows) columns = Expand(#2#, both) i = Concat<axis = 1>(rows, columns)
        u = ReduceMax<keepdims = 0>(x, #1#) y = ScatterND(x, i, u)""",
    ),
]

CONTRACTIONS = [
    ("n,2,1,3", "a = MatMul(x, $2x3x4) y = MatMul($2x2x1, a)"),
    ("n,2,3", 'y = Einsum<equation = "b i j, ijk, kl -> bli">(x, $2x3x4, $4x2)'),
    ("n,3,3", 'd = Einsum<equation = "...ii->...i">(x) y = Einsum<equation = "aj,bj">(d, $2x3)'),
]

CONSTANTS = [
    ("n,4", "r = Range(@0.5, @2.25, @0.5) y = Mul(x, r)"),
    ("n,3", "e = EyeLike<k = 1>($3x4) y = MatMul(x, e)"),
    (
        "n,3",
        """s = Range(@0.01, @0.025, @0.01) z = Cast<to = 3>(#1,-2#) q = QuantizeLinear($3x2, s, z)
        w = DequantizeLinear(q, s, z) y = MatMul(x, w)""",
    ),
    (
        "n,2",
        """s = Shape(x) rank = Size(s) c = Equal(rank, #2) y = If(c) <
        then_branch = a () => (float[?,?] r) { t = Relu(x) r = Neg(t) },
        else_branch = b () => (float[?,?] r) { t = Det(x) r = Neg(t) }>""",
    ),
    ("n,2", "r = RandomNormalLike(x) a = Add(r, x) s = Shape(a) e = Expand($2, s) y = Add(x, e)"),
]


def side_by_side(operand: str, *operators: str) -> str:
    nodes = " ".join(f"v{i} = {operator}({operand})" for i, operator in enumerate(operators))
    return f"{nodes} y = Concat<axis = 1>({', '.join(f'v{i}' for i in range(len(operators)))})"


# These are also tried at large arguments.
ACTIVATIONS = side_by_side(
    "x",
    "Elu<alpha = 0.7>",
    "Selu",
    "Celu<alpha = 1.5>",
    "Gelu",
    'Gelu<approximate = "tanh">',
    "HardSwish",
    "Mish",
    "Softplus",
    "Softsign",
    "ThresholdedRelu<alpha = 0.2>",
    "Shrink<bias = 0.1>",
    "Sign",
    "Erf",
    "Atan",
    "Asinh",
    "LogSoftmax",
)
SPELLED_ACTIVATIONS = [
    "s = Sigmoid(x) y = Mul(x, s)",
    "d = Div(x, @1.4142) e = Erf(d) a = Add(e, @1) h = Mul(x, @0.5) y = Mul(h, a)",
    "c = Greater(x, @0) e = Exp(x) m = Sub(e, @1) y = Where(c, x, m)",
    "c = LessOrEqual(x, @20) e = Exp(x) p = Add(e, @1) l = Log(p) y = Where(c, l, x)",
    "c = Greater(x, @0.1) l = Log(x) n = Neg(x) y = Where(c, l, n)",
    "n = Neg(x) e = Exp(n) a = Add(@1, e) y = Div(x, a)",
    "a = Add(x, @3) r = Clip(a, @0, @6) m = Mul(x, r) y = Div(m, @6)",
]

FUNCTIONS = [
    ("n,3", ACTIVATIONS),
    ("n,3", "t = Tanh(x) " + side_by_side("t", "Sin", "Cos", "Tan", "Asin", "Acos", "Atanh")),
    (
        "n,3",
        "c = Cosh(x) " + side_by_side("c", "Sqrt", "Log", "Reciprocal", "Acosh", "Sinh", "Exp"),
    ),
    (
        "n,3",
        """e = Exp(x) y = Pow(e, $3) y2 = Pow(x, @3) y3 = Pow(e, @-1.5) y4 = Pow(@2, x)
        y5 = Pow(e, x)""",
    ),
    ("n,2", "s = Softplus($2) m = Mul(s, @9) f = Floor(m) r = Mod<fmod = 1>(f, @4) y = Add(x, r)"),
    *(("n,3", nodes) for nodes in SPELLED_ACTIVATIONS),
]

PRODUCTS = [
    (
        "n,3 n,1",
        "y = Mul(x, x2) e = Exp(x2) y2 = Div(x, e) y3 = Div($3, e) y4 = ReduceProd(x, #1#)",
    ),
    (
        "n,2,3",
        "t = Transpose<perm = [0, 2, 1]>(x) a = MatMul(x, t) s = Softmax(a) y = MatMul(s, x)",
    ),
    ("n,2 n,3", 'y = Einsum<equation = "bi,oij,bj->bo">(x, $2x2x3, x2)'),
    ("n,2,3", "y, y2, y3 = LayerNormalization<axis = 1>(x, $2x3, $2x3)"),
    ("n,4,3", "y = InstanceNormalization(x, $4, $4) y2 = LpNormalization<axis = 1>(x)"),
    (
        "n,2,3",
        """y = ReduceL1(x, #1#) y2 = ReduceL2(x, #2#) y3 = ReduceSumSquare<keepdims = 0>(x, #1,2#)
        y4 = ReduceLogSumExp(x, #-1#) y5 = LpPool<kernel_shape = [2], p = 3>(x)""",
    ),
    (
        "n,3",
        """s = Sigmoid(x) y = ai.onnx.ml.Normalizer<norm = "L1">(s)
        y2 = ai.onnx.ml.Normalizer<norm = "MAX">(x) r = Relu(x)
        y3 = ai.onnx.ml.Imputer<imputed_value_floats = [1.0, 2.0, 3.0]>(r)""",
    ),
]

CHOICES = [
    (
        "n,3",
        """c = Less(x, @-1.5) w = Where(c, @-inf, x) f = Flatten(w) y = Softmax(f)
        b = ai.onnx.ml.Binarizer<threshold = 0.5>(x) y2 = Cast<to = 7>(b)
        r = Relu(x) y3 = Cast<to = 9>(r)""",
    ),
    (
        "n,4 n,4",
        """c = GreaterOrEqual(x2, @-1) m = MatMul(x, $4x4) a = Where(c, m, @-inf) y = Softmax(a)
        d = Less(x2, x) y2 = Where(d, m, @-1e9) y3 = Where(c, @1e9, m)""",
    ),
    ("n,3,3", "e = Expand(@-inf, #3,3#) m = Trilu(e, #1) a = Add(x, m) y = Softmax(a)"),
    (
        "n,4 n,4",
        """a = Less(x, x2) b = GreaterOrEqual(x, $4) c = Xor(a, b) d = Not(b) e = And(a, d)
        y = Where(c, x, x2) y2 = Or(e, c)""",
    ),
    ("n,5", "m = MatMul(x, $5x5) t = ReduceMax(m, #1#) y = Equal(m, t) y2 = Hardmax(m)"),
    (
        "n,7",
        """r = Relu(x) y = ArgMax<axis = 1>(r) y2 = ArgMin<axis = 1, keepdims = 0>(r)
        y3 = ArgMin<axis = -1, select_last_index = 1>(r)""",
    ),
    (
        "n,3",
        """i = ArgMax<axis = 1>(x) j = Sub(i, #1) y = Gather($3x2, j)
        f = Cast<to = 1>(j) g = Flatten(f) y4 = Cast<to = 7>(g)
        y2 = GatherElements<axis = 1>(x, j) y3 = OneHot(j, #3, $2)""",
    ),
    (
        "n,2",
        """y, y2 = ai.onnx.ml.LinearClassifier<classlabels_ints = [7, -2, 4],
        coefficients = [1.0, 0.0, -1.0, 1.0, 0.0, -1.0], intercepts = [0.0, 0.1, 0.2]>(x)""",
    ),
    ("n,4", "s = Sigmoid(x) r = Round(s) y = Add(r, x)"),
]


def loop(turns: str, first: str, later: str) -> str:
    return f"""c = Less(#0, #1) y = Loop({turns}, {first}, x) <body = b (int64 i, bool go,
        float[?,2] h) => (bool more, float[?,2] next) {{ next = Sin(h) more = {later} }}>"""


RECURRENT = [
    (
        "3,n,2 2,n,3 2,n,3",
        """y, y2, y3 = LSTM<hidden_size = 3, direction = "bidirectional", clip = 1.5>
        (x, $2x12x2, $2x12x3, $2x24, , x2, x3, $2x9)""",
    ),
    (
        "2,n,2",
        """y = LSTM<hidden_size = 2, activations = ["HardSigmoid", "Relu", "Tanh"],
        activation_alpha = [0.3], activation_beta = [0.4]>(x, $1x8x2, $1x8x2)""",
    ),
    ("3,n,2 1,n,3", "y, y2 = GRU<hidden_size = 3>(x, $1x9x2, $1x9x3, $1x18, , x2)"),
    ("3,n,2", "y = GRU<hidden_size = 2, linear_before_reset = 1>(x, $1x6x2, $1x6x2, $1x12)"),
    (
        "3,n,2",
        'y, y2 = RNN<hidden_size = 2, direction = "reverse">(x, $1x2x2, $1x2x2, $1x4, , $1x1x2)',
    ),
    (
        "3,n,2 n,2",
        """s = Shape<start = 1, end = 2>(x) l = Expand(#3#, s) r = ReverseSequence(x, l)
        c = Less(#0, #3) y, y2 = Loop(#3, c, x2) <body = b (int64 i, bool go, float[?,2] h) =>
        (bool more, float[?,2] next, float[?,2] seen) { g = Gather(r, i) m = MatMul(h, $2x2)
        a = Add(g, m) next = Tanh(a) seen = Neg(next) more = Less(i, #2) }>""",
    ),
    ("n,2", loop("#4", "", "Identity(go)")),
    ("2,3", "y = ReverseSequence<batch_axis = 0, time_axis = 1>(x, #2,3#)"),
]


def imputer(values: str) -> str:
    return f"ai.onnx.ml.Imputer<imputed_value_floats = [{values}], replaced_value_float = nan>"


# Shapes, nodes, and the inputs in which nothing replaces NaN.
IMPUTERS = [
    ("n,3", f"i = {imputer('0.5, -2.0, 3.0')}(x) m = MatMul(i, $3x2) y = Tanh(m)", []),
    ("n,11", f"s = Mul(x, $11) t = Add(s, $11) y = {imputer('0.25')}(t)", []),
    (
        "n,3",
        """c = IsNaN(x) w = Where(c, $3, x) i = IsInf(x) l = Less(x, @0) a = And(l, i)
        v = Where(a, @-3e38, w) y = Softmax(v)""",
        [],
    ),
    (
        "n,3 n,1",
        f"g = Gather<axis = 1>(x, #2,0#) i = {imputer('1.0, 2.0')}(g) y = Mul(i, x2)",
        [3],
    ),
    ("n,2", f"i = {imputer('1.0, 2.0')}(x) j = {imputer('1.0, 3.0')}(x) y = Add(i, j)", [1]),
    ("n,2", f"i = {imputer('1.0')}(x) y = Add(i, x)", [0, 1]),
    ("n,2", f"y = {imputer('1.0')}(x) c = IsNaN(x) y2 = Cast<to = 1>(c)", [0, 1]),
    ("n,2", f"i = {imputer('1.0')}(x) c = IsNaN(x) y = Where(c, @7, i)", [0, 1]),
]

# Each would be wrong for more than one row, or needs what nnc leaves out.
REFUSED = [
    ("not a batch", "n,2", "y = CumSum(x, #0)"),
    ("not a batch", "n,2", "y = Pad(x, #1,0,0,0#)"),
    ("not a batch", "n,2", "y = Tile(x, #2,1#)"),
    ("not a batch", "n,2", "y = Trilu(x)"),
    ("not a batch", "n,2", 'y = Einsum<equation = "bi,ij->j">(x, $2x2)'),
    ("not a batch", "n,2", "i = Reshape(#0#, #1,1#) y = GatherElements<axis = 1>(x, i)"),
    ("not a batch", "n,2", "i = Reshape(#0,1#, #1,2#) y = ScatterND(x, i, $1)"),
    (
        "not a batch",
        "n",
        """n = Size(x) r = Range(#0, n, #1) f = Cast<to = 1>(r) y = Add(x, f)""",
    ),
    (
        "length of the open axis",
        "n,1",
        """n = Size(x) c = Equal(n, #1) y = If(c) <
        then_branch = a () => (float[?,?] r) { r = Relu(x) },
        else_branch = b () => (float[?,?] r) { r = Neg(x) }>""",
    ),
    ("not a batch", "n,2", "y = ArgMax(x)"),
    ("not a batch", "n,2", "y = LayerNormalization<axis = 0>(x, $1x2)"),
    ("not a batch", "n,1,2", "y = RNN<hidden_size = 1>(x, $1x1x2, $1x1x1)"),
    ("not a batch", "n,2", "t = Transpose(x) y = MatMul(x, t)"),
    ("not a batch", "n,1,2", "y = Resize(x, , , #1,1,4#)"),
    ("not a batch", "2,n,1", "f = Reshape(x, #-1,1#) y = Reshape(f, #-1,2#)"),
    (
        'output = "y2"',
        "n,1",
        """y, y2 = ai.onnx.ml.LinearClassifier<classlabels_strings = ["no", "yes"],
        coefficients = [1.0, -1.0]>(x)""",
    ),
    (
        "disagree",
        "n,1,4",
        'y = MaxPool<kernel_shape = [2], dilations = [2], auto_pad = "SAME_UPPER">(x)',
    ),
    ("only as a mask", "n,2", "y = Add(x, @-inf)"),
    ("only as a mask", "n,2", "a = Add(x, @-inf) s = Mul(a, @0) y = Softmax(s)"),
    (
        "disagree",
        "n,4",
        """s = Range(@1, @0.5, @-0.4)
        y = Resize<mode = "linear", coordinate_transformation_mode = "align_corners">(x, , s)""",
    ),
    ("looks for NaN", "n,2", "r = Sqrt(x) c = IsNaN(r) y = Where(c, x, r)"),
    (
        "not valid",
        "n,1",
        "y = ai.onnx.ml.LinearRegressor<coefficients = [1.0, 2.0], intercepts = [0.0]>(x)",
    ),
    ("ends before its count", "n,2", loop("#4", "c", "Less(i, #1)")),
    ("unless the file stores", "n,2", loop("", "c", "Less(i, #1)")),
    ("may wrap around", "n,2", "d = Div(x, @7) y = Cast<to = 7>(d)"),
    ("no attention at scale", "1,64,64", "y = MatMul(x, x)"),
    ("on constants only", "n,2", "y = Floor(x)"),
    ("draws no random numbers", "n,2", "r = RandomNormalLike(x) y = Add(x, r)"),
    ("can't be quantized", "n,2", "q = QuantizeLinear(x, @0.1) y = DequantizeLinear(q, @0.1)"),
    ("not a network", "n,2", "y = ai.onnx.ml.TreeEnsembleRegressor(x)"),
    ("does not fit", "n,1,2", "y = Conv(x, $1x1x3)"),
    ("past the limit", "n,1,2", "y = Conv<pads = [268435456, 0]>(x, $1x1x1)"),
]


def model_of(shapes: str, nodes: str, opset: int = 20) -> ModelProto:
    """The inputs are x, x2, x3 and so on. The outputs are the tensors named y, y2, y3."""
    random = np.random.default_rng(0)
    constants: list[Array] = []

    def constant(match: re.Match[str]) -> str:
        text = match[0][1:]
        if match[0][0] == "$":
            constants.append(random.normal(size=[int(n) for n in text.split("x")]).astype("f"))
        elif match[0][0] == "@":
            constants.append(np.array(float(text), "f"))
        elif text.endswith("#"):
            constants.append(np.array([int(n) for n in text[:-1].split(",")]))
        else:
            constants.append(np.array(int(text)))
        return f"constant{len(constants)}"

    nodes = re.sub(r"\$[\dx]+|@[-\w.]+|#[-\d,]+#|#-?\d+", constant, nodes)
    inputs = ", ".join(
        f"float[{shape}] x{i + 1 if i else ''}" for i, shape in enumerate(shapes.split())
    )
    model = onnx.parser.parse_model(
        f'<ir_version: 9, opset_import: ["": {opset}, "ai.onnx.ml": 1]>'
        f"g ({inputs}) => () {{ {nodes} }}"
    )
    for name in sorted(set(re.findall(r"\by\d?\b", nodes))):
        model.graph.output.add(name=name)
    for i, array in enumerate(constants):
        model.graph.initializer.append(numpy_helper.from_array(array, f"constant{i + 1}"))
    return model


def runtime_rows(model: ModelProto, shapes: str, points: Array) -> Array:
    """What the runtime gives for each point on its own."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.intra_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    rows = []
    for point in points:
        parts = np.split(point, np.cumsum([np.prod(dims) for dims in row_shapes(shapes)]))
        feed = {
            value.name: part.reshape(dims)
            for value, part, dims in zip(model.graph.input, parts, row_shapes(shapes), strict=False)
        }
        rows.append(np.concatenate([np.ravel(y) for y in session.run(None, feed)]))
    return np.array(rows)


def row_shapes(shapes: str) -> list[list[int]]:
    return [[1 if n == "n" else int(n) for n in shape.split(",")] for shape in shapes.split()]


def points_for(shapes: str) -> Array:
    width = sum(int(np.prod(dims)) for dims in row_shapes(shapes))
    return np.random.default_rng(1).normal(size=(ROWS, width)).astype("f")


class OperatorsTest(CommandTest):
    def run_model(self, points: Array, *options: str) -> Array:
        np.save(self.folder / "x.npy", points)
        self.nnc("run", "m.onnx", "x.npy", "-o", "y.npy", *options)
        return np.load(self.folder / "y.npy").reshape(len(points), -1)

    def assert_all_agree(self, cases: list[tuple[str, str]]) -> None:
        for shapes, nodes in cases:
            with self.subTest(nodes):
                model = model_of(shapes, nodes)
                onnx.save(model, self.folder / "m.onnx")
                points = points_for(shapes)
                wanted = runtime_rows(model, shapes, points)
                np.testing.assert_allclose(self.run_model(points), wanted, 2e-5, 2e-5)
                np.testing.assert_allclose(self.run_model(points, "--exact"), wanted, 2e-5, 2e-5)

    def test_convolutions_and_pools(self) -> None:
        self.assert_all_agree(WINDOWS)

    def test_rearrangements(self) -> None:
        self.assert_all_agree(REARRANGEMENTS)

    def test_contractions(self) -> None:
        self.assert_all_agree(CONTRACTIONS)

    def test_constants_and_shapes(self) -> None:
        self.assert_all_agree(CONSTANTS)

    def test_functions(self) -> None:
        self.assert_all_agree(FUNCTIONS)

    def test_activations_at_large_arguments(self) -> None:
        points = np.array([[100, -100, 3], [1e4, -1e4, 0], [1e30, -1e30, 1e-30]], "f")
        for nodes in [ACTIVATIONS, *SPELLED_ACTIVATIONS]:
            with self.subTest(nodes):
                model = model_of("n,3", nodes)
                onnx.save(model, self.folder / "m.onnx")
                wanted = runtime_rows(model, "n,3", points)
                np.testing.assert_allclose(self.run_model(points), wanted, 2e-5, 2e-5)

    def test_a_spelled_activation_is_one_layer(self) -> None:
        for nodes in SPELLED_ACTIVATIONS:
            onnx.save(model_of("n,3", nodes), self.folder / "m.onnx")
            self.assertRegex(self.nnc("cost", "m.onnx").stdout, r"layers +3 x 3\n", nodes)

    def test_products(self) -> None:
        self.assert_all_agree(PRODUCTS)

    def test_comparisons_and_computed_indices(self) -> None:
        self.assert_all_agree(CHOICES)

    def test_recurrent_cells(self) -> None:
        self.assert_all_agree(RECURRENT)

    def test_a_side_that_is_not_chosen_may_be_undefined(self) -> None:
        nodes = "c = Greater(x2, @0) l = Log(x2) q = Div(x, l) y = Where(c, q, x)"
        onnx.save(model_of("n,2 n,2", nodes), self.folder / "m.onnx")
        found = self.run_model(np.array([[3, 4, -1, np.e], [5, 6, 0, 0]], "f"))
        np.testing.assert_allclose(found, [[3, 4], [5, 6]], 1e-6)

    def test_categories_passed_as_floats(self) -> None:
        nodes = """i = Cast<to = 7>(x) y = Add(i, #3) y2 = Gather($9x2, i)
            y3 = ai.onnx.ml.OneHotEncoder<cats_int64s = [2, -1, 0]>(i)"""
        model = model_of("n,2", nodes)
        onnx.save(model, self.folder / "m.onnx")
        points = np.array([[0, 2], [-1, 2.5], [0.99999994, -1.7], [7.25, -0.3], [3, 1e-30]], "f")
        wanted = runtime_rows(model, "n,2", points)
        np.testing.assert_allclose(self.run_model(points), wanted, 1e-6)
        np.testing.assert_allclose(self.run_model(points, "--exact"), wanted, 1e-6)
        self.assertFalse(self.run_model(points, "--jacobian")[:, wanted.shape[1] :].any())

    def test_a_mean_that_is_added_and_taken_off_cancels(self) -> None:
        nodes = """g = Gemm(x, $16x16, $16) h = Relu(g) m = Gemm(h, $16x8, $8)
            l = Gemm(h, $16x8, $8) c = Clip(l, @-40, @-30) e = Exp(c) s = Mul(e, x2) u = Add(m, s)
            t = Tanh(u) d = Sub(u, m) q = Pow(d, @2) y = Mul(q, t)"""
        onnx.save(model_of("n,16 n,8", nodes), self.folder / "m.onnx")
        self.assertLess(np.abs(self.run_model(points_for("n,16 n,8"))).max(), 1e-22)

    def test_atan2_as_exporters_spell_it(self) -> None:
        nodes = """q = Div(x, x2) t = Atan(q) up = Add(t, @3.1415927) down = Sub(t, @3.1415927)
            above = Greater(x, @0) turned = Where(above, up, down) left = Less(x2, @0)
            a = Where(left, turned, t) c = IsNaN(a) y = Where(c, @0, a)"""
        onnx.save(model_of("n,1 n,1", nodes), self.folder / "m.onnx")
        points = np.array([[1, 2], [1, -2], [-1, -2], [0, 3], [3, 0], [-3, 0], [0, 0]], "f")
        np.testing.assert_allclose(self.run_model(points).ravel(), np.arctan2(*points.T), 1e-6)

    def test_missing_inputs_are_imputed_or_give_nan(self) -> None:
        for shapes, nodes, unfilled in IMPUTERS:
            with self.subTest(nodes):
                model = model_of(shapes, nodes)
                onnx.save(model, self.folder / "m.onnx")
                points = np.tile(points_for(shapes), (50, 1))
                points[np.random.default_rng(2).random(points.shape) < 0.3] = np.nan
                wanted = runtime_rows(model, shapes, points)
                wanted[np.isnan(points[:, unfilled]).any(axis=1)] = np.nan
                np.testing.assert_allclose(self.run_model(points), wanted, 2e-5, 2e-5)

    def test_empty_cells_and_c_callers_get_the_imputed_value(self) -> None:
        onnx.save(model_of("n,2", f"y = {imputer('0.5, -0.25')}(x)"), self.folder / "m.onnx")
        self.write("x.csv", "1,\n,nan\nNA,0\n")
        for options in (["m.onnx"], ["-e", 'eye(2) @ load("m.onnx")', "--precision", "40"]):
            result = self.nnc("run", *options, "x.csv")
            self.assertEqual((result.stdout, result.stderr), ("1,-0.25\n0.5,-0.25\n0.5,0\n", ""))
        self.nnc("build", "m.onnx", "-o", "m.o", "--jacobian")
        self.write(
            "use.c",
            """#include <math.h>
            #include "m.h"
            int main(void) {
                float x[] = {NAN, 1, INFINITY, NAN}, y[4], slopes[4];
                nn_m_batch(2, x, y);
                if (y[0] != 0.5 || y[1] != 1 || !isnan(y[3]))
                    return 1;
                return nn_m_jacobian(x, y + 2, slopes) || y[2] != 0.5 || slopes[3] != 1;
            }""",
        )
        self.call("cc", "use.c", "m.o", "-o", "use")
        self.call("./use")

    def test_an_export_agrees_with_its_source(self) -> None:
        for shapes, nodes in (FUNCTIONS[0], PRODUCTS[1], CHOICES[5], RECURRENT[2], WINDOWS[0]):
            model = model_of(shapes, nodes)
            onnx.save(model, self.folder / "m.onnx")
            self.nnc("build", "m.onnx", "-o", "out.onnx", "--tolerance", "1e-3")
            exported, points = onnx.load(self.folder / "out.onnx"), points_for(shapes)
            onnx.checker.check_model(exported, full_check=True)
            found = runtime_rows(exported, f"n,{points.shape[1]}", points)
            np.testing.assert_allclose(found, runtime_rows(model, shapes, points), 1e-4, 1e-4)

    def test_an_export_that_a_mask_would_spoil_is_refused(self) -> None:
        nodes = "c = Greater(x2, @0) m = Where(c, x, @-1e8) y = ReduceMax(m, #1#)"
        onnx.save(model_of("n,3 n,3", nodes), self.folder / "m.onnx")
        self.assert_refused("use --io f64", "build", "m.onnx", "-o", "out.onnx")
        self.nnc("build", "m.onnx", "-o", "out.onnx", "--io", "f64")

    def test_shapes_fix_an_input_to_a_number(self) -> None:
        model = model_of("n,2 1", "y = Pow(x, x2)")
        onnx.save(model, self.folder / "m.onnx")
        found = self.run_model(np.array([[2, -3]], "f"), "--shapes", "[[-1, 2], 3]")
        np.testing.assert_array_equal(found, [[8, -27]])
        self.assert_refused("can't be the one number 3", "cost", "m.onnx", "--shapes", "[3, [1]]")

    def test_a_header_names_inputs_and_outputs(self) -> None:
        model = model_of("n,2 n,2,3", "y = Relu(x) y2 = Relu(x2)")
        for i, name in enumerate(["a*/b", "a\n.b"]):
            model.graph.input[i].name = model.graph.node[i].input[0] = name
        onnx.save(model, self.folder / "m.onnx")
        self.nnc("build", "m.onnx", "-o", "m.o")
        self.write(
            "use.c",
            """#include "m.h"
            _Static_assert(NN_M_INPUT_A__B_LENGTH == 2 && NN_M_INPUT_A__B_2_OFFSET == 2, "");
            _Static_assert(NN_M_OUTPUT_Y2_OFFSET == 2 && NN_M_OUTPUT_Y2_LENGTH == 6, "");
            """,
        )
        self.call("cc", "-Wall", "-Werror", "-fsyntax-only", "use.c")
        self.assertIn('"a .b", of shape [1, 2, 3]', self.read("m.h"))

    def test_refusals(self) -> None:
        for words, shapes, nodes in REFUSED:
            with self.subTest(nodes):
                onnx.save(model_of(shapes, nodes), self.folder / "m.onnx")
                self.assert_refused(words, "cost", "m.onnx")


if __name__ == "__main__":
    unittest.main()
