"""Contestants that are machine code, called from a loop in C: nnc's builds and generated C."""

import ctypes
import sys
from collections.abc import Callable
from ctypes import c_double, c_float, c_size_t, c_uint32, c_void_p
from pathlib import Path

import numpy as np
from layers import Layers
from race import BATCHES, Array, Engine, Run
from session import BenchError, Session


class Info(ctypes.Structure):
    """struct nn_info"""

    _fields_ = (
        ("abi_version", c_uint32),
        ("type", c_uint32),
        ("name", ctypes.c_char_p),
        ("inputs", c_size_t),
        ("outputs", c_size_t),
        ("work_bytes", c_size_t),
        ("domain_low", ctypes.POINTER(c_double)),
        ("domain_high", ctypes.POINTER(c_double)),
        ("rounding_bound", c_double),
        ("approximation_bound", c_double),
        ("point", c_void_p),
        ("batch", c_void_p),
    )


def address(array: Array) -> c_void_p:
    """It keeps the array alive."""
    return array.ctypes.data_as(c_void_p)


def c_run(loop: Callable[..., int], y: Array, *arguments: object) -> Run:
    def repeat(passes: int) -> None:
        if loop(*arguments, c_size_t(passes)):
            raise BenchError("a compiled network ran out of memory")

    return Run(len(y), repeat, lambda: y)


class PointFunction(Engine):
    """A C function `int (const void *x, void *y)`. A batch is a loop over it."""

    batches = BATCHES[:1]

    def __init__(self, session: Session, function: int | None, outputs: int) -> None:
        self.helpers, self.function, self.outputs = session.helpers, c_void_p(function), outputs

    def space_for(self, x: Array) -> Array:
        return np.full((len(x), self.outputs), np.nan, x.dtype)

    def points(self, x: Array) -> Run:
        y = self.space_for(x)
        arrays = address(x), c_size_t(x[0].nbytes), address(y), c_size_t(y[0].nbytes)
        return c_run(self.helpers.bench_points, y, self.function, c_size_t(len(x)), *arrays)

    def batch(self, x: Array) -> Run:
        return self.points(x)


class Compiled(PointFunction):
    """What `nnc build ARGUMENTS` makes, and what that took."""

    batches = BATCHES

    def __init__(self, session: Session, *arguments: str | Path) -> None:
        self.path = session.path(".so")
        self.usage = session.usage("build", *arguments, "--name", "net", "-o", self.path, most=1)
        self.info = Info.in_dll(ctypes.CDLL(str(self.path)), "nn_net_info")
        super().__init__(session, self.info.point, self.info.outputs)

    def batch(self, x: Array) -> Run:
        y = self.space_for(x)
        function, rows = c_void_p(self.info.batch), c_size_t(len(x))
        return c_run(self.helpers.bench_batches, y, function, rows, address(x), address(y))

    def sample(self, rows: int = BATCHES[-1]) -> Array:
        """Points spread evenly over the domain."""
        inputs = self.info.inputs
        low, high = self.info.domain_low[:inputs], self.info.domain_high[:inputs]
        x = np.random.default_rng(1).uniform(low, high, (rows, inputs))
        return x.astype(f"f{self.info.type}")

    def __call__(self, x: Array) -> Array:
        run = self.batch(x)
        run.repeat(1)
        return run.outputs()


def fma_peak(session: Session) -> Run:
    """Its points are f32 multiply-adds."""
    steps, helpers = 10_000, session.helpers
    helpers.bench_peak_step.restype = c_size_t
    return Run(
        steps * helpers.bench_peak_step(),
        lambda passes: helpers.bench_peak(c_size_t(steps * passes), c_float(0.5)),
        lambda: np.empty(0),
    )


def compile_c(session: Session, text: str, layers: Layers) -> PointFunction:
    source, code, library = session.path(".c"), session.path(".o"), session.path(".so")
    source.write_text(text)
    flags = "-O3", "-march=native", "-ffast-math", "-funroll-loops", "-fvisibility=hidden"
    session.call("cc", *flags, "-fPIC", "-c", source, "-o", code)
    # Linking with -ffast-math would set flush-to-zero for every contestant in this process.
    session.call("cc", "-shared", code, "-o", library, "-lm")
    point = ctypes.cast(ctypes.CDLL(str(library)).point, c_void_p)
    return PointFunction(session, point.value, layers.widths[-1])


POINT_HEADING = '__attribute__((visibility("default"))) int point(const void *x, void *y)'
C_TYPES = {"float32": "float", "float64": "double"}
C_ACTIVATIONS = {"relu": "z < 0 ? 0 : z", "tanh": "tanh(z)", "sigmoid": "1 / (1 + exp(-z))"}
# A layer is sums of columns where it has the outputs to fill vectors, and else dot products.
LAYER_BY_COLUMNS = """
    for (int j = 0; j < {outputs}; j++) v{next}[j] = b{k}[j];
    for (int i = 0; i < {inputs}; i++)
        for (int j = 0; j < {outputs}; j++) v{next}[j] += w{k}[i * {outputs} + j] * v{k}[i];
"""
LAYER_BY_ROWS = """
    for (int j = 0; j < {outputs}; j++) {{
        real sum = b{k}[j];
        for (int i = 0; i < {inputs}; i++) sum += w{k}[j * {inputs} + i] * v{k}[i];
        v{next}[j] = sum;
    }}
"""


def c_constant(session: Session, name: str, values: Array) -> str:
    path = session.path(".bin")
    values.tofile(path)
    assembly = f'.pushsection .rodata; .balign 64; {name}: .incbin \\"{path}\\"; .popsection'
    attributes = '__attribute__((aligned(64), visibility("hidden")))'
    return f'__asm__("{assembly}");\nextern const real {name}[{values.size}] {attributes};\n'


def plain_loops(session: Session, layers: Layers) -> Engine:
    """The loops that a C programmer would write, with every size a constant."""
    head = f"#include <string.h>\n#include <tgmath.h>\ntypedef {C_TYPES[layers.dtype.name]} real;\n"
    body = "const real *restrict v0 = x;\n"
    for k, (weights, bias) in enumerate(layers.maps):
        outputs, inputs = weights.shape
        by_columns = outputs >= 16
        head += c_constant(session, f"w{k}", weights.T if by_columns else weights)
        head += c_constant(session, f"b{k}", bias)
        loops = LAYER_BY_COLUMNS if by_columns else LAYER_BY_ROWS
        body += f"_Alignas(64) real v{k + 1}[{outputs}];"
        body += loops.format(k=k, next=k + 1, inputs=inputs, outputs=outputs)
        if k + 1 < len(layers.maps):
            body += f"for (int j = 0; j < {outputs}; j++) {{ real z = v{k + 1}[j]; "
            body += f"v{k + 1}[j] = {C_ACTIVATIONS[layers.activation]}; }}\n"
    last = f"v{len(layers.maps)}"
    body += f"memcpy(y, {last}, sizeof {last});\nreturn 0;\n"
    return compile_c(session, f"{head}{POINT_HEADING} {{\n{body}}}\n", layers)


def emx_onnx_cgen(session: Session, layers: Layers) -> Engine:
    model = session.path(".c")
    generator = Path(sys.executable).with_name("emx-onnx-cgen")
    session.call(
        *(generator, "compile", layers.path, model, "--model-name", "model"),
        *("--input-dim", "batch=1", "--large-temp-threshold", "0", "--large-weight-threshold", "0"),
    )
    text = f'#include "{model}"\n{POINT_HEADING} {{ model(x, y); return 0; }}\n'
    return compile_c(session, text, layers)
