"""From Python's values to a request for libnnc, and from its diagnostics to exceptions."""

import array
import math
import numbers
import operator
import os
import re
import threading
import warnings
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future, wait
from decimal import Decimal
from typing import Literal, NamedTuple

import numpy as np

from . import _core

Target = str | os.PathLike[str]

_FILE = re.compile(r"[^\n]*\.(nn|onnx|nnet)(:\w+)?", re.IGNORECASE)
_COMMENT_OR_STRING = re.compile(r'#[^\n]*|"[^"\n]*"')
_DECLARATION = re.compile(r"\bnet\s+\w[^=]*=")
_STACK_BYTES = 8 << 20  # what libnnc asks of a thread
_PATIENCE = 0.25  # seconds


class Error(Exception):
    """nnc refused its input. The message is the diagnostic, as the command prints it."""

    __module__ = "nnc"


class CompilerWarning(UserWarning):
    """A warning from the compiler."""

    __module__ = "nnc"


def spell(value: object) -> str:
    """The .nn expression for a parameter. A float means its shortest decimal, so 0.1 is 1/10."""
    if isinstance(value, np.ndarray):
        return spell(list(value) if value.ndim else value[()])
    if isinstance(value, str):
        return value
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, numbers.Rational):
        return str(value)
    if isinstance(value, float | np.floating | Decimal):
        if not math.isfinite(value):
            raise ValueError(f"a parameter must be finite, not {value}")
        return str(value)
    if isinstance(value, Iterable) and not isinstance(value, bytes | Mapping | set):
        return f"[{', '.join(map(spell, value))}]"
    raise TypeError(
        "a parameter must be a number, a bool, a list, or a string that holds a .nn expression, "
        f"not {type(value).__name__}"
    )


def _classify(target: Target, action: str = "compile") -> dict[str, bytes | None]:
    if not isinstance(target, str):
        return {"file": os.fsencode(target)}
    if _DECLARATION.search(_COMMENT_OR_STRING.sub("", target)):
        return {"source": target.encode()}
    if _FILE.fullmatch(target):
        return {"file": os.fsencode(target)}
    return {
        "source" if action == "check" else "expression": target.encode(errors="surrogateescape")
    }


def is_model(target: Target) -> bool:
    return (_classify(target).get("file") or b"").lower().endswith((b".onnx", b".nnet"))


def spell_domain(domain: object) -> str | None:
    """The text after --domain. A path is never taken for a list, whatever its name."""
    if isinstance(domain, os.PathLike):
        return os.path.join(os.curdir, domain)
    if domain is None or isinstance(domain, str):
        return domain
    text = spell(np.asarray(domain) if hasattr(domain, "__array__") else domain)
    if not text.startswith("["):
        raise TypeError("a domain is [low, high], one such pair for each input, or a path")
    return text


def accept(owner: object | None, diagnostics: str, stacklevel: int = 3) -> object:
    """Raises the errors of a call into the compiler, or passes on its warnings."""
    if owner is None:
        raise Error(diagnostics.rstrip())
    if diagnostics:
        warnings.warn(diagnostics.rstrip(), CompilerWarning, stacklevel=stacklevel)
    return owner


def count(name: str, value: int | None, least: int = 1, most: int = 2**31 - 1) -> int:
    """An option that is a whole number. To libnnc, 0 is the default."""
    if value is not None and not least <= operator.index(value) <= most:
        raise ValueError(f"{name} must be from {least} to {most}, not {value}")
    return operator.index(value or 0)


class Outcome(NamedTuple):
    owner: object | None  # None after an error
    diagnostics: str
    text: str


def _interruptibly(call: Callable[["array.array[int]"], Outcome]) -> Outcome:
    """Signals reach only the main thread, between bytecodes, so it waits while another works."""
    stop = array.array("i", [0])
    if threading.current_thread() is not threading.main_thread():
        return call(stop)
    future: Future[Outcome] = Future()

    def work() -> None:
        try:
            future.set_result(call(stop))
        except Exception as error:
            future.set_exception(error)

    usual = threading.stack_size(_STACK_BYTES)
    try:
        try:
            threading.Thread(target=work, name="nnc").start()
        finally:
            threading.stack_size(usual)
        while not future.done():
            wait([future], _PATIENCE)
    except BaseException:
        stop[0] = 1
        # LLVM can't be stopped within a module. The thread then ends later, having written nothing.
        wait([future], _PATIENCE)
        raise
    return future.result()


def attempt(
    action: Literal["compile", "cost", "check", "verify", "plot"],
    target: Target,
    parameters: Mapping[str, object],
    amounts: Mapping[str, float] | None = None,
    **options: object,
) -> Outcome:
    """Runs the compiler. The `options` go to it as text."""
    if options.get("output") is not None and not is_model(target):
        parameters = {**parameters, "output": options.pop("output")}
    bindings = tuple(f"{name}={spell(value)}".encode() for name, value in parameters.items())
    fields = _classify(target, action)
    for key, value in options.items():
        if value is not None:
            fields[key] = os.fsencode(value if isinstance(value, os.PathLike) else str(value))
    return _interruptibly(
        lambda stop: Outcome(*_core.request(action, bindings, fields, stop, **(amounts or {})))
    )


def request(
    action: Literal["compile", "cost", "plot"],
    target: Target,
    parameters: Mapping[str, object],
    amounts: Mapping[str, float] | None = None,
    **options: object,
) -> tuple[object, str]:
    """The same, for calls that raise on any error. It gives the result and its text."""
    owner, diagnostics, text = attempt(action, target, parameters, amounts, **options)
    return accept(owner, diagnostics, stacklevel=4), text
