"""Contestants that are machine code, called from a loop in C: nnc's builds and generated C."""

import ctypes
import sys
from collections.abc import Callable
from ctypes import c_double, c_float, c_size_t, c_uint32, c_void_p
from pathlib import Path
from string import Template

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
    session.compile_peer("cc", *flags, "-fPIC", "-c", source, "-o", code)
    # Linking with -ffast-math would set flush-to-zero for every contestant in this process.
    session.call("cc", "-shared", code, "-o", library, "-lm")
    point = ctypes.cast(ctypes.CDLL(str(library)).point, c_void_p)
    return PointFunction(session, point.value, layers.widths[-1])


POINT_HEADING = '__attribute__((visibility("default"))) int point(const void *x, void *y)'
C_TYPES = {"float32": "float", "float64": "double"}
C_ACTIVATIONS = {"relu": "z < 0 ? 0 : z", "tanh": "tanh(z)", "sigmoid": "1 / (1 + exp(-z))"}
INLINE = "inline __attribute__((always_inline))"
C_PRELUDE = """#include <tgmath.h>
typedef {real} real;
#define LAYER static {inlining} void
"""
LAYER = Template("""
LAYER $name(const real *restrict w, const real *restrict b, const real *restrict x,
            real *restrict y) {
    $loops
    for (int j = 0; j < $outputs; j++) { real z = y[j]; y[j] = $activation; }
}
""")
LEAST_BY_COLUMNS = 16  # outputs; fewer would not fill the vectors
LAYER_BY_COLUMNS = Template("""
    for (int j = 0; j < $outputs; j++) y[j] = b[j];
    for (int i = 0; i < $inputs; i++)
        for (int j = 0; j < $outputs; j++) y[j] += w[i * $outputs + j] * x[i];
""")
LAYER_BY_ROWS = Template("""
    for (int j = 0; j < $outputs; j++) {
        real sum = b[j];
        for (int i = 0; i < $inputs; i++) sum += w[j * $inputs + i] * x[i];
        y[j] = sum;
    }
""")


def c_constant(session: Session, name: str, values: Array) -> str:
    path = session.path(".bin")
    values.tofile(path)
    assembly = f'.pushsection .rodata; .balign 64; {name}: .incbin \\"{path}\\"; .popsection'
    attributes = '__attribute__((aligned(64), visibility("hidden")))'
    return f'__asm__("{assembly}");\nextern const real {name}[{values.size}] {attributes};\n'


def c_layer(name: str, inputs: int, outputs: int, activation: str) -> str:
    order = LAYER_BY_COLUMNS if outputs >= LEAST_BY_COLUMNS else LAYER_BY_ROWS
    loops = order.substitute(inputs=inputs, outputs=outputs)
    return LAYER.substitute(name=name, loops=loops, outputs=outputs, activation=activation)


def plain_loops(session: Session, layers: Layers) -> Engine:
    """The loops that a C programmer would write: a function for each size of layer."""
    # Inlining hundreds of layers into one function takes the C compiler many minutes.
    inlining = "__attribute__((noipa))" if len(layers.maps) > 8 else INLINE
    head = C_PRELUDE.format(real=C_TYPES[layers.dtype.name], inlining=inlining)
    functions, body = {}, "const real *v0 = x;\n"
    for k, (weights, bias) in enumerate(layers.maps):
        outputs, inputs = weights.shape
        last = k + 1 == len(layers.maps)
        name = "last_layer" if last else f"layer_{inputs}_{outputs}"
        activation = "z" if last else C_ACTIVATIONS[layers.activation]
        functions[name] = c_layer(name, inputs, outputs, activation)
        head += c_constant(session, f"w{k}", weights.T if outputs >= LEAST_BY_COLUMNS else weights)
        head += c_constant(session, f"b{k}", bias)
        body += f"real *v{k + 1} = y;" if last else f"_Alignas(64) real v{k + 1}[{outputs}];"
        body += f"{name}(w{k}, b{k}, v{k}, v{k + 1});\n"
    text = f"{head}{''.join(functions.values())}{POINT_HEADING} {{\n{body}return 0;\n}}\n"
    return compile_c(session, text, layers)


def emx_onnx_cgen(session: Session, layers: Layers) -> Engine:
    model = session.path(".c")
    generator = Path(sys.executable).with_name("emx-onnx-cgen")
    session.compile_peer(
        *(generator, "compile", layers.path, model, "--model-name", "model"),
        *("--input-dim", "batch=1", "--large-temp-threshold", "0", "--large-weight-threshold", "0"),
    )
    text = f'#include "{model}"\n{POINT_HEADING} {{ model(x, y); return 0; }}\n'
    return compile_c(session, text, layers)
