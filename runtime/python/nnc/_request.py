"""From Python's values to a request for libnnc, and from its diagnostics to exceptions."""

import math
import numbers
import os
import re
import warnings
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Literal

import numpy as np

from . import _core

Target = str | os.PathLike[str]

_FILE = re.compile(r"[^\n]*\.(nn|onnx|nnet)(:\w+)?", re.IGNORECASE)
_COMMENT_OR_STRING = re.compile(r'#[^\n]*|"[^"\n]*"')
_DECLARATION = re.compile(r"\bnet\s+\w[^=]*=")


class Error(Exception):
    """nnc refused its input. The message is the diagnostic, as the command prints it."""

    __module__ = "nnc"


class CompilerWarning(UserWarning):
    """A warning from the compiler."""

    __module__ = "nnc"


def _spell(value: object) -> str:
    """The .nn expression for a parameter. A float means its shortest decimal, so 0.1 is 1/10."""
    if isinstance(value, np.ndarray):
        return _spell(list(value) if value.ndim else value[()])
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
        return f"[{', '.join(map(_spell, value))}]"
    raise TypeError(
        "a parameter must be a number, a bool, a list, or a string that holds a .nn expression, "
        f"not {type(value).__name__}"
    )


def _classify(target: Target) -> dict[str, bytes | None]:
    if not isinstance(target, str):
        return {"file": os.fsencode(target)}
    if _DECLARATION.search(_COMMENT_OR_STRING.sub("", target)):
        return {"source": target.encode()}
    return {"file" if _FILE.fullmatch(target) else "expression": os.fsencode(target)}


def is_model(target: Target) -> bool:
    return (_classify(target).get("file") or b"").lower().endswith((b".onnx", b".nnet"))


def spell_domain(domain: object) -> str | None:
    """The text after --domain. A path is never taken for a list, whatever its name."""
    if isinstance(domain, os.PathLike):
        return os.path.join(os.curdir, domain)
    if domain is None or isinstance(domain, str):
        return domain
    text = _spell(np.asarray(domain) if hasattr(domain, "__array__") else domain)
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


def request(
    action: Literal["compile", "cost"],
    target: Target,
    parameters: Mapping[str, object],
    **options: object,
) -> tuple[object, str]:
    """Runs the compiler, and gives its result and its text."""
    bindings = tuple(f"{name}={_spell(value)}".encode() for name, value in parameters.items())
    fields = {
        key: None if value is None else os.fsencode(str(value)) for key, value in options.items()
    }
    result, diagnostics, text = _core.request(action, bindings, **_classify(target), **fields)
    return accept(result, diagnostics, stacklevel=4), text
