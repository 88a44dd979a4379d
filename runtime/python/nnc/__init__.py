"""Compile ReLU networks to native code, and call them on NumPy arrays.

>>> import nnc
>>> volume = nnc.compile("product", d=3, R=2, eps=1e-3)
>>> volume([0.5, 1.5, 2.0]).round(2)
array([1.5])
"""

from ._core import version as __version__
from ._cost import Cost, Measure, cost
from ._network import Network, compile, load
from ._request import CompilerWarning, Error

__all__ = [
    "CompilerWarning",
    "Cost",
    "Error",
    "Measure",
    "Network",
    "__version__",
    "compile",
    "cost",
    "load",
]
