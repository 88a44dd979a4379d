"""Convolutions that are large enough to share their weights in the code, against ONNX Runtime."""

import unittest

import numpy as np
import onnx
from harness import CommandTest
from onnx import numpy_helper
from onnx_operators_test import model_of, row_shapes, runtime_rows

PADDED = ("n,3,9,8", "c = Conv<pads = [2, 2, 2, 2]>(x, $12x3x5x5, $12) y = Relu(c)")
CASES = [
    PADDED,
    (
        "n,1,12,12",
        """c = Conv<pads = [1, 1, 1, 1]>(x, $8x1x3x3, $8) r = Relu(c)
        p = MaxPool<kernel_shape = [3, 3], strides = [2, 2]>(r) d = Conv(p, $19x8x2x2) t = Tanh(d)
        y = AveragePool<kernel_shape = [2, 2]>(t)""",
    ),
    ("n,20,5", "c = Conv<pads = [1, 1]>(x, $100x20x3, $100) y = LeakyRelu<alpha = 0.1>(c)"),
    ("n,2,8,8", "c = Conv<group = 2, pads = [1, 1, 1, 1]>(x, $2x1x3x3) y = Conv(c, $7x2x1x1, $7)"),
    ("n,4,5,5", "y = ConvTranspose<strides = [2, 2]>(x, $4x3x4x4, $3)"),
    ("n,40,6", "a = Add(x, $40x1) y = Conv<pads = [3, 0], dilations = [2]>(a, $3x40x4)"),
    (
        "n,1,8,14",
        """c = Conv<pads = [1, 1, 1, 1]>(x, $9x1x3x3, $9) r = Relu(c)
        d = Conv<group = 9, pads = [2, 2, 2, 2]>(r, $9x1x5x5, $9) s = Relu(d)
        e = Conv(s, $8x9x2x2) t = Tanh(e) y = GlobalAveragePool(t)""",
    ),
]


def pruned(model: onnx.ModelProto, below: float) -> onnx.ModelProto:
    for tensor in model.graph.initializer:
        weights = numpy_helper.to_array(tensor)
        tensor.CopyFrom(numpy_helper.from_array(weights * (abs(weights) >= below), tensor.name))
    return model


class ConvolutionTest(CommandTest):
    def assert_agrees(self, model: onnx.ModelProto, shapes: str, *options: str) -> None:
        """65 points are whole tiles, and then one point by itself."""
        size = 65, int(np.prod(row_shapes(shapes)[0]))
        points = np.random.default_rng(1).normal(size=size).astype("f")
        onnx.save(model, self.folder / "m.onnx")
        np.save(self.folder / "x.npy", points)
        self.nnc("run", "m.onnx", "x.npy", "-o", "y.npy", *options)
        wanted = runtime_rows(model, shapes, points)
        np.testing.assert_allclose(np.load(self.folder / "y.npy"), wanted, 1e-4, 1e-4)

    def test_results_agree(self) -> None:
        for shapes, nodes in CASES:
            with self.subTest(nodes):
                self.assert_agrees(model_of(shapes, nodes), shapes)

    def test_filters_with_zeros_and_other_arithmetic(self) -> None:
        self.assert_agrees(pruned(model_of(*PADDED), 0.03), PADDED[0], "--precision", "f64")
        self.assert_agrees(pruned(model_of(*PADDED), 0.7), PADDED[0])
        self.assert_agrees(model_of(*PADDED), PADDED[0], "--precision", "80")

    def test_an_object_holds_each_weight_once(self) -> None:
        for below in (0, 0.03):
            model = pruned(model_of(*PADDED), below)
            onnx.save(model, self.folder / "m.onnx")
            self.nnc("build", "m.onnx", "-o", "m.o", "--cpu", "native")
            code = (self.folder / "m.o").read_bytes()
            weights = numpy_helper.to_array(model.graph.initializer[0])
            self.assertEqual({code.count(w.tobytes()) for w in weights[weights != 0]}, {1})


if __name__ == "__main__":
    unittest.main()
