"""The Python package, against NumPy's own arithmetic."""

import multiprocessing
import pickle
import subprocess
import tempfile
import tracemalloc
import unittest
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from pathlib import Path

import dask.array
import numpy as np
import onnx
from dask.distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal

import nnc

POINTS = np.random.default_rng(0).uniform(-2, 2, (100_001, 8))


class CallTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls) -> None:
        cls.net = nnc.compile("product", d=8, R=2, eps=1e-3)
        cls.values = cls.net(POINTS)

    def test_values_and_attributes(self) -> None:
        net = self.net
        self.assertEqual((net.name, net.inputs, net.outputs, net.dtype), ("net", 8, 1, np.float64))
        assert_array_equal(net.domain, [[-2, 2]] * 8)
        self.assertAlmostEqual(net.approximation_bound, 1e-3)
        self.assertLess(net.rounding_bound, 1e-5)
        assert_allclose(self.values[:, 0], POINTS.prod(axis=1), rtol=0, atol=1e-3)
        assert_allclose(net(POINTS[0]), self.values[0], rtol=0, atol=2 * net.rounding_bound)

    def test_domain_and_output(self) -> None:
        boxes = np.array([[0, 0.5], [-3, 4]])
        assert_array_equal(nnc.compile("relu(2)", domain=boxes).domain, boxes)
        assert_array_equal(nnc.compile("relu(2)", domain=(2, 3)).domain, [[2, 3]] * 2)
        with tempfile.TemporaryDirectory() as folder:
            np.save(Path(folder, "points.npy"), boxes.T)
            net = nnc.compile("relu(2)", domain=Path(folder, "points.npy"))
            assert_array_equal(net.domain, boxes)
        source = "export net f(output: nat) = relu(output)"
        self.assertEqual(nnc.compile(source, output=3).outputs, 3)
        model = Path(__file__).parents[2] / "examples/trained/dew_point.onnx"
        self.assertEqual(nnc.compile(model, output="/0/Gemm_output_0").outputs, 12)

    def test_shapes(self) -> None:
        for shape in [(8,), (0, 8), (1, 8), (2, 3, 8)]:
            self.assertEqual(self.net(np.zeros(shape)).shape, (*shape[:-1], 1))
        for shape in [(), (7,), (16,), (8, 2)]:
            with self.assertRaisesRegex(ValueError, r"shape \(\.\.\., 8\)"):
                self.net(np.zeros(shape))
        assert_array_equal(nnc.compile("relu(1)")(0.5), [0.5])

    def test_any_layout_and_real_type(self) -> None:
        x = np.random.default_rng(1).integers(-2, 3, (50, 8))
        expected = self.net(x.astype(float))
        strided = np.repeat(x.astype(float), 2, axis=1)[:, ::2]
        for variant in [
            x,
            x.tolist(),
            x.astype("f4"),
            x.astype(">f8"),
            np.asfortranarray(x, float),
            strided,
        ]:
            assert_array_equal(self.net(variant), expected)
        for variant in [x.astype(complex), x.astype(str)]:
            self.assertRaises(TypeError, self.net, variant)

    def test_masked_points_give_nan(self) -> None:
        values = self.net(np.ma.masked_array(np.ones((2, 8)), [[0] * 8, [1] + [0] * 7]))
        assert_array_equal(np.isnan(values), [[False], [True]])

    def test_a_model_imputes_what_is_masked(self) -> None:
        model = onnx.parser.parse_model(
            """<ir_version: 9, opset_import: ["ai.onnx.ml": 1]> g (float[n,2] x) => (float[n,2] y)
            { y = ai.onnx.ml.Imputer<imputed_value_floats = [7.0],
            replaced_value_float = nan>(x) }"""
        )
        with tempfile.TemporaryDirectory() as folder:
            onnx.save(model, Path(folder) / "m.onnx")
            net = nnc.compile(Path(folder) / "m.onnx")
        points = np.ma.masked_equal([[1, 2], [np.nan, 3]], 2)
        assert_array_equal(net(points), [[1, 7], [7, 3]])

    def test_out_and_no_copy(self) -> None:
        out = np.empty_like(self.values)
        tracemalloc.start()
        self.assertIs(self.net(POINTS, out=out), out)
        self.assertLess(tracemalloc.get_traced_memory()[1], 10_000)
        tracemalloc.stop()
        assert_array_equal(out, self.values)
        inside = POINTS.reshape(-1, 1)[: len(POINTS)]
        for wrong in [out[1:], out.astype("f4"), out[::-1], out[:, 0], inside, [0]]:
            self.assertRaises(ValueError, self.net, POINTS, out=wrong)

    def test_threads(self) -> None:
        for threads in [0, 2, 5]:
            assert_array_equal(self.net(POINTS, threads=threads), self.values)
        self.assertRaises(ValueError, self.net, POINTS, threads=-1)

    def test_fork_after_threads(self) -> None:
        net = pickle.loads(pickle.dumps(self.net))
        net.threads = 2
        net(POINTS)
        with multiprocessing.get_context("fork").Pool(1) as pool:
            assert_array_equal(pool.apply_async(net, [POINTS]).get(120), self.values)

    def test_dask_cluster(self) -> None:
        cluster = LocalCluster(n_workers=2, host="127.0.0.1", dashboard_address=None)
        with cluster, Client(cluster):
            blocks = dask.array.from_array(POINTS, chunks=(25_600, 8))
            values = blocks.map_blocks(self.net, chunks=(blocks.chunks[0], 1), dtype=float)
            assert_array_equal(values.compute(), self.values)


class CompileTest(unittest.TestCase):
    def setUp(self) -> None:
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)

    def test_targets(self) -> None:
        source = "export net a = affine([[2]])\nexport net b = affine([[3]]) # as in b.nn"
        path = self.folder / "pair.nn"
        path.write_text(source)
        for net in [
            nnc.compile(source, export="b"),
            nnc.compile(path, export="b"),
            nnc.compile(f"{path}:b"),
            nnc.compile("export net b = affine([[3]]) # as in b.nn"),
            nnc.compile("let c = 3 in affine([[c]]) # the net b"),
        ]:
            assert_array_equal(net([1]), [3])
        self.assertRaisesRegex(nnc.Error, "a, b", nnc.compile, path)

    def test_parameters(self) -> None:
        source = "export net f(w: list, io: real, up: bool) = affine([w], [if up then io else 0])"
        for weights in [np.array([0.5, 2]), [Fraction(1, 2), np.int8(2)], "[1/2, 2]"]:
            assert_array_equal(
                nnc.compile(source, {"io": 0.25}, w=weights, up=True)([1, 1]), [2.75]
            )
        self.assertEqual(nnc.cost("scale", beta=0.1), nnc.cost("scale", beta="1/10"))
        self.assertRaises(ValueError, nnc.compile, "scale", beta=np.nan)
        self.assertRaises(TypeError, nnc.compile, "scale", beta=None)

    def test_options(self) -> None:
        self.assertEqual(nnc.compile("relu(1)", io="f32")([1]).dtype, np.float32)
        self.assertLess(nnc.compile("square(9, 2)", tolerance=1e-25).rounding_bound, 1e-25)
        with self.assertWarnsRegex(nnc.CompilerWarning, "tolerance"):
            nnc.compile("square(9, 2)", precision="f64", tolerance=1e-25)

    def test_i16(self) -> None:
        weights = np.random.default_rng(1).integers(-99, 100, (64, 64))
        with self.assertWarnsRegex(nnc.CompilerWarning, "in i16 .* tolerance"):
            net = nnc.compile(f"affine({weights.tolist()})", precision="i16")
        x = np.random.default_rng(2).uniform(-1, 1, (50, 64))
        self.assertEqual(pickle.loads(pickle.dumps(net)).arithmetic, "i16")
        self.assertTrue(0.01 < np.abs(net(x) - x @ weights.T).max() <= net.rounding_bound < 1)

    def test_errors_carry_the_diagnostic(self) -> None:
        with self.assertRaisesRegex(nnc.Error, r"(?s):2:\d+: error: .*\^") as caught:
            nnc.compile("\nexport net f = relu(2) @ relu(3)")
        self.assertEqual(str(pickle.loads(pickle.dumps(caught.exception))), str(caught.exception))
        self.assertRaisesRegex(nnc.Error, "absent.onnx", nnc.compile, "absent.onnx")

    def test_cost(self) -> None:
        # 20*N + 6*ceil(log2(R)) + 15 parameters, by counting the layers of Lemma 4.9.
        self.assertEqual(nnc.cost("square", N=3, R=4).params, nnc.Measure("=", "87", 87))
        self.assertIsNone(nnc.cost("square", R=4).params.value)
        self.assertEqual(nnc.cost("product(10^6, 2, 1e-6)").params.value, 27672818557196797825)

    def test_compiling_in_several_threads(self) -> None:
        with ThreadPoolExecutor(4) as pool:
            nets = list(pool.map(lambda n: nnc.compile("square", N=n, R=2), range(2, 10)))
        self.assertEqual([net([1.5])[0] for net in nets], [2.25] * 8)

    def test_load(self) -> None:
        library = self.folder / "f.so"

        def build(factor: int) -> None:
            source = self.folder / "f.nn"
            source.write_text(f"export net f = affine([[{factor}]])\nexport net g = relu(1)")
            subprocess.run(
                ["nnc", "build", source, "-q", "--prefix", "p", "-o", library], check=True
            )

        build(2)
        old = nnc.load(library, "f")
        build(3)
        new = nnc.load(library, "f")
        self.assertRaisesRegex(nnc.Error, "holds f, g", nnc.load, library)
        library.write_bytes(library.read_bytes()[:5000])
        self.assertRaisesRegex(nnc.Error, "not a whole shared object", nnc.load, library)
        library.unlink()
        self.assertRaisesRegex(nnc.Error, "No such file", nnc.load, library)
        self.assertEqual([old(1)[0], new(1)[0], pickle.loads(pickle.dumps(old))(1)[0]], [2, 3, 2])


if __name__ == "__main__":
    unittest.main()
