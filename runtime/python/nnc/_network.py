"""Compiled networks: making, building, opening and pickling them. The call itself is in C."""

import itertools
import os
import tempfile
from collections.abc import Callable, Mapping
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._request import Error, Target, accept, count, request, spell_domain


class Network(_core.Network):
    """A compiled network. It maps an array of shape (..., inputs) to one of shape (..., outputs).

    On the domain, each output is within `rounding_bound`, plus half a unit in its last place, of
    the exact network's. `approximation_bound` is the exact network's distance from its target,
    which nnc has proved only if `approximation_verdict` is "proved".
    """

    __module__ = "nnc"

    name: str
    inputs: int
    outputs: int
    dtype: np.dtype[np.floating[Any]]
    domain: NDArray[np.float64]  # a row [low, high] for each input
    arithmetic: str | None  # such as "f32" or "i16"; None if release 0.1 built it
    rounding_bound: float
    approximation_bound: float | None
    approximation_standing: Literal["proved", "lemma", "claimed"] | None
    report: str  # the domain, tolerance and arithmetic, and why; empty if it was loaded
    _loaded: bool
    _index: int
    _joint: _core.Network | None = None  # gives y and then J

    @property
    def approximation_verdict(self) -> Literal["proved", "open"] | None:
        if self.approximation_standing is None:
            return None
        return "proved" if self.approximation_standing == "proved" else "open"

    def jacobian(self, x: ArrayLike) -> NDArray[np.floating[Any]]:
        """The derivatives, of shape (..., outputs, inputs). The first call compiles them."""
        return self.value_and_jacobian(x)[1]

    def value_and_jacobian(
        self, x: ArrayLike
    ) -> tuple[NDArray[np.floating[Any]], NDArray[np.floating[Any]]]:
        """The outputs and their derivatives, from one pass."""
        if self._joint is None:
            self._joint, diagnostics = _core.jacobian(_core.Network, self._owner, self._index)
            if self._joint is None:
                raise Error(diagnostics.rstrip())
        rows = self._joint(x, threads=self.threads)
        shape = (*rows.shape[:-1], self.outputs, self.inputs)
        return rows[..., : self.outputs], rows[..., self.outputs :].reshape(shape)

    def __repr__(self) -> str:
        return f"<nnc.Network {self.name}: {self.inputs} -> {self.outputs}, {self.dtype}>"

    def __reduce__(self) -> tuple[Callable[..., "Network"], tuple[object, ...]]:
        code = _core.save(self._owner)
        if self._loaded:
            return _reload, (code, self.name, self.threads)
        return _restore, (code, self.report, self.threads)


def _networks(owner: object, *, loaded: bool, report: str, threads: int) -> list[Network]:
    found = []
    for index in itertools.count():
        net = _core.network(Network, owner, index)
        if net is None:
            break
        described = net._describe()
        net.name, net.inputs, net.outputs, size, net.rounding_bound = described[:5]
        claim, net.approximation_standing, net.arithmetic, *ends = described[5:]
        net.dtype = np.dtype(f"f{size}")
        net.domain = np.column_stack([np.frombuffer(end) for end in ends])
        net.approximation_bound = None if claim < 0 else claim
        net._loaded, net.report, net.threads = loaded, report, threads
        net._index = index
        found.append(net)
    return found


def compile(
    target: Target,
    parameters: Mapping[str, object] | None = None,
    /,
    *,
    export: str | None = None,
    io: Literal["f64", "f32"] | None = None,
    precision: Literal["auto", "f32", "f64", "i16"] | int | None = None,
    tolerance: float | None = None,
    domain: ArrayLike | Target | None = None,
    output: object = None,
    threads: int = 1,
    **named: object,
) -> Network:
    """Compiles a file (.nn, .onnx or .nnet), the text of a .nn file, or an expression.

    Other keywords bind the network's parameters, as does `parameters`, which is for names that
    the options take. `export` picks one network of several, and `output` a tensor of an ONNX file.
    `domain` is [low, high], one such pair for each input, or a file of points.
    """
    result, report = request(
        "compile",
        target,
        {**(parameters or {}), **named},
        definition=export,
        io=io,
        precision=precision,
        tolerance=tolerance,
        domain=spell_domain(domain),
        output=output,
    )
    return _networks(result, loaded=False, report=report, threads=threads)[0]


def build(
    network: Target,
    path: Target,
    parameters: Mapping[str, object] | None = None,
    /,
    *,
    export: str | None = None,
    name: str | None = None,
    io: Literal["f64", "f32"] | None = None,
    precision: Literal["auto", "f32", "f64", "i16"] | int | None = None,
    tolerance: float | None = None,
    domain: ArrayLike | Target | None = None,
    output: object = None,
    cpu: str | None = None,
    target: str | None = None,
    prefix: str | None = None,
    max_stack: int | None = None,
    jacobian: bool = False,
    **named: object,
) -> str:
    """Writes what `nnc build -o path` writes, and gives its report. `target` is a triple."""
    return request(
        "compile",
        network,
        {**(parameters or {}), **named},
        {"max_stack": count("max_stack", max_stack), "jacobian": jacobian},
        path=os.fsdecode(path),
        definition=export,
        name=name,
        io=io,
        precision=precision,
        tolerance=tolerance,
        domain=spell_domain(domain),
        output=output,
        cpu=cpu,
        triple=target,
        prefix=prefix,
    )[1]


def load(path: Target, export: str | None = None, *, threads: int = 1) -> Network:
    """Opens a .so from `nnc build`. `export` picks one network of several."""
    library = accept(*_core.open(os.fsencode(path)))
    networks = _networks(library, loaded=True, report="", threads=threads)
    chosen = [network for network in networks if export in (None, network.name)]
    if len(chosen) != 1:
        names = ", ".join(network.name for network in networks)
        raise Error(f"{os.fspath(path)} holds {names}; name one of them as export")
    return chosen[0]


def _restore(code: bytes, report: str, threads: int) -> Network:
    result, diagnostics, _ = _core.restore(code)
    return _networks(accept(result, diagnostics), loaded=False, report=report, threads=threads)[0]


def _reload(code: bytes, name: str, threads: int) -> Network:
    with tempfile.NamedTemporaryFile(suffix=".so") as file:
        file.write(code)
        file.flush()
        return load(file.name, name, threads=threads)
