"""The other runtimes, each on one thread and set up for its best speed.

Inputs are put in each one's own format before the clock starts. Each is imported when first used.
"""

import importlib.util
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse
from layers import ACTIVATIONS, Layers
from model_runtimes import Model, OpenVinoModel
from native import emx_onnx_cgen, plain_loops
from race import BATCHES, Array, Engine, Run
from session import NotCompiled, Session

ORT, JAX, TORCH, SCIPY, IREE = "ONNX Runtime", "JAX", "PyTorch", "SciPy CSR", "IREE"
OPENVINO, EMX, LOOPS = "OpenVINO", "emx-onnx-cgen", "C loops"


class OnnxRuntime(Engine):
    """With all graph optimizations, and with inputs and outputs bound once."""

    def __init__(self, model: Path | bytes) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        self.model = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        self.input, self.output = self.model.get_inputs()[0], self.model.get_outputs()[0]

    def feed(self, x: Array) -> dict[str, Array]:
        shape = self.input.shape
        return {self.input.name: x.reshape([-1, *shape[1:]] if len(shape) > 1 else -1)}

    def __call__(self, x: Array) -> Array:
        return self.model.run([self.output.name], self.feed(x))[0]

    def batch(self, x: Array) -> Run:
        y, binding = self(x), self.model.io_binding()
        binding.bind_cpu_input(self.input.name, self.feed(x)[self.input.name])
        binding.bind_output(self.output.name, "cpu", 0, y.dtype, y.shape, y.ctypes.data)
        run = self.model.run_with_iobinding
        return Run.of(len(x), lambda: run(binding), lambda: y.reshape(len(x), -1))


class Jax(Engine):
    """Compiled ahead of time for each batch size, with the weights as constants."""

    def __init__(self, layers: Layers) -> None:
        import jax

        jax.config.update("jax_platforms", "cpu")
        jax.config.update("jax_enable_x64", True)
        jax.config.update("jax_cpu_enable_async_dispatch", False)
        self.jax, self.layers = jax, layers

    def lower(self, x: Array) -> Any:
        activation = getattr(self.jax.nn, self.layers.activation)

        def network(values: Any) -> Any:
            for index, (weights, bias) in enumerate(self.layers.maps):
                values = (activation(values) if index else values) @ weights.T + bias
            return values

        return self.jax.jit(network).lower(x)

    def batch(self, x: Array) -> Run:
        compiled, points = self.lower(x).compile(), self.jax.device_put(x)
        return Run.of(len(x), lambda: compiled(points).block_until_ready())


class Iree(Engine):
    """JAX's StableHLO, compiled for this processor with data tiling and microkernels."""

    batches = BATCHES[:1]
    FLAGS = (
        "--iree-input-type=stablehlo",
        "--iree-hal-target-device=local",
        "--iree-hal-local-target-device-backends=llvm-cpu",
        "--iree-llvmcpu-target-cpu=host",
        "--iree-opt-level=O3",
        "--iree-opt-data-tiling",
        "--iree-llvmcpu-enable-ukernels=all",
        "--iree-input-demote-f64-to-f32=false",
    )

    def __init__(self, session: Session, layers: Layers) -> None:
        self.code = {rows: self.compile(session, layers, rows) for rows in (*self.batches, 1)}

    def compile(self, session: Session, layers: Layers, rows: int) -> bytes:
        source, code = session.path(".mlir"), session.path(".vmfb")
        x = np.zeros((rows, layers.widths[0]), layers.dtype)
        source.write_text(Jax(layers).lower(x).as_text())
        compiler = Path(sys.executable).with_name("iree-compile")
        session.compile_peer(compiler, *self.FLAGS, source, "-o", code)
        return code.read_bytes()

    def batch(self, x: Array) -> Run:
        from iree import runtime

        config = runtime.Config("local-sync")
        module = runtime.VmModule.copy_buffer(config.vm_instance, self.code[len(x)])
        main = runtime.load_vm_module(module, config)["main"]
        points = runtime.asdevicearray(config.device, x)
        return Run.of(len(x), lambda: main(points))


class Torch(Engine):
    """Eager, with no gradients and every layer's output allocated once."""

    def __init__(self, layers: Layers) -> None:
        import torch

        torch.set_num_threads(1)
        self.torch = torch
        self.activate = getattr(torch, f"{layers.activation}_")
        self.maps = [(torch.tensor(w).T, torch.tensor(b)) for w, b in layers.maps]

    def batch(self, x: Array) -> Run:
        points, addmm = self.torch.tensor(x), self.torch.addmm
        steps = [(w, b, points.new_empty(len(x), len(b))) for w, b in self.maps]

        def call() -> Any:
            values = points
            for index, (weights, bias, result) in enumerate(steps):
                values = addmm(
                    bias, self.activate(values) if index else values, weights, out=result
                )
            return values

        return Run.of(len(x), call)


class SparseProducts(Engine):
    """The nonzero weights as CSR matrices, times a column for each point."""

    batches = (64, *BATCHES)

    def __init__(self, layers: Layers) -> None:
        self.activate = ACTIVATIONS[layers.activation]
        self.maps = [
            (scipy.sparse.csr_array(w), b[:, None] if b.any() else None) for w, b in layers.maps
        ]

    def batch(self, x: Array) -> Run:
        columns = np.ascontiguousarray(x.T)

        def call() -> Array:
            values = columns
            for index, (weights, bias) in enumerate(self.maps):
                values = weights @ (self.activate(values) if index else values)
                if bias is not None:
                    values += bias
            return values.T

        return Run.of(len(x), call)


MAKERS: dict[str, Callable[[Session, Layers], Engine]] = {
    ORT: lambda _, layers: OnnxRuntime(layers.path),
    OPENVINO: lambda _, layers: OpenVinoModel(Model.read(layers.path, None), batches=BATCHES),
    JAX: lambda _, layers: Jax(layers),
    TORCH: lambda _, layers: Torch(layers),
    SCIPY: lambda _, layers: SparseProducts(layers),
    IREE: Iree,
    EMX: emx_onnx_cgen,
    LOOPS: plain_loops,
}
RUNTIMES = (ORT, JAX, TORCH, SCIPY, IREE)
GENERATED_C = (EMX, LOOPS)
QUICK = (ORT, SCIPY, LOOPS)


def installed() -> list[str]:
    return [name for name in MAKERS if name != IREE or importlib.util.find_spec("iree")]


def make_peers(session: Session, layers: Layers, names: Iterable[str]) -> dict[str, Engine]:
    """Those of `names` that the command line allows, and that compile the network."""
    peers = {}
    for name in filter(session.peers.__contains__, names):
        try:
            peers[name] = MAKERS[name](session, layers)
        except NotCompiled as reason:
            network = f"the network of {layers.params:,} parameters"
            session.notes.append(f"{name} did not compile {network}: {reason}.")
    return peers
