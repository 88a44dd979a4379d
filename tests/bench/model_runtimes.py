"""ONNX Runtime and OpenVINO on a model file with any number of inputs and outputs.

A point is a row of all the inputs, joined as nnc joins them. Both run in f32 on one thread, with
their tensors bound before the clock starts.
"""

import json
import sys
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from math import prod
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper
from race import Array, Engine, Run

Feed = dict[str, Array]
Bound = tuple[Callable[[], object], Callable[[], list[Array]]]  # a call, and its outputs


@dataclass
class Model:
    proto: onnx.ModelProto
    shapes: dict[str, list[int] | int]  # as --shapes has them: -1 is the batch, a number a value

    @staticmethod
    def read(path: Path, shapes: str | None) -> "Model":
        proto = onnx.load(path)
        constants = {tensor.name for tensor in proto.graph.initializer}
        declared: dict[str, list[int] | int] = {}
        for value in proto.graph.input:
            dims = [dim.dim_value or -1 for dim in value.type.tensor_type.shape.dim]
            if value.name not in constants:
                one_row = dims[:1] == [1] and -1 not in dims
                declared[value.name] = [-1, *dims[1:]] if one_row else dims
        given = dict(zip(declared, json.loads(shapes), strict=True)) if shapes else None
        return Model(proto, given or declared)

    def with_free_batch(self, reshapes: bool) -> "Model":
        """Many exporters fix the batch at one row, in the inputs and perhaps in each Reshape."""
        proto = onnx.ModelProto()
        proto.CopyFrom(self.proto)
        graph = proto.graph
        del graph.value_info[:]
        for value in graph.output:
            value.type.tensor_type.ClearField("shape")
        for value in graph.input:
            shape = self.shapes.get(value.name)
            if isinstance(shape, list) and -1 in shape:
                value.type.tensor_type.shape.dim[shape.index(-1)].dim_param = "batch"
        targets = {node.input[1] for node in graph.node if reshapes and node.op_type == "Reshape"}
        for tensor in graph.initializer:
            dims = numpy_helper.to_array(tensor).copy() if tensor.name in targets else [0]
            if dims[0] == 1:
                dims[0] = 0 if -1 in dims else -1
                tensor.CopyFrom(numpy_helper.from_array(np.asarray(dims), tensor.name))
        return Model(proto, self.shapes)

    def feed(self, x: Array) -> Feed:
        feed, start = {}, 0
        for name, shape in self.shapes.items():
            if isinstance(shape, int):
                feed[name] = np.array(shape)
                continue
            axis = shape.index(-1) if -1 in shape else None
            dims = [size for index, size in enumerate(shape) if index != axis]
            rows = x[:, start : start + prod(dims)].reshape(len(x), *dims)
            feed[name] = (rows[0] if axis is None else np.moveaxis(rows, 0, axis)).copy()
            start += prod(dims)
        return feed


def joined(outputs: list[Array], rows: int) -> Array:
    """Each output's batch is its first axis of that length."""
    parts = [np.moveaxis(y, y.shape.index(rows), 0) if rows > 1 else y for y in outputs]
    return np.hstack([part.reshape(rows, -1) for part in parts]).astype(np.float32)


class ModelRuntime(Engine):
    batches = (32, 250)  # the second is no layer's width, so its answers can be checked

    def __init__(self, model: Model) -> None:
        self.model = model

    @abstractmethod
    def bind(self, feed: Feed) -> Bound: ...

    def batch(self, x: Array) -> Run:
        call, outputs = self.bind(self.model.feed(x))
        call()
        return Run.of(len(x), call, lambda: joined(outputs(), len(x)))


class OnnxRuntimeModel(ModelRuntime):
    def bind(self, feed: Feed) -> Bound:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        session = onnxruntime.InferenceSession(
            self.model.proto.SerializeToString(), options, ["CPUExecutionProvider"]
        )
        outputs, binding = session.run(None, feed), session.io_binding()
        for name, x in feed.items():
            binding.bind_cpu_input(name, x)
        for output, y in zip(session.get_outputs(), outputs, strict=True):
            binding.bind_output(output.name, "cpu", 0, y.dtype, y.shape, y.ctypes.data)
        return lambda: session.run_with_iobinding(binding), lambda: outputs


class OpenVinoModel(ModelRuntime):
    """Compiled for each shape of its inputs."""

    def __init__(self, model: Model, precision: str = "f32", batches: tuple[int, ...] = ()) -> None:
        super().__init__(model)
        self.precision, self.batches = precision, batches or self.batches

    def bind(self, feed: Feed) -> Bound:
        # Without this, the import reports its use over the network.
        sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
        import openvino

        core = openvino.Core()
        model = core.read_model(self.model.proto.SerializeToString())
        model.reshape({name: list(x.shape) for name, x in feed.items() if x.ndim})
        settings = {"INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": self.precision}
        request = core.compile_model(model, "CPU", settings).create_infer_request()
        request.infer(feed)
        # The wrapper's own `infer` spends longer on its arguments than a small model takes.
        infer = super(type(request), request).infer
        return lambda: infer({}, True, False), lambda: [t.data for t in request.output_tensors]
