"""Compile ReLU networks to native code, and call them on NumPy arrays.

>>> import nnc
>>> volume = nnc.compile("product", d=3, R=2, eps=1e-3)
>>> volume([0.5, 1.5, 2.0]).round(2)
array([1.5])
"""

from ._core import version as __version__
from ._cost import Cost, Measure, Sweep, cost, sweep
from ._network import Network, build, compile, load
from ._plot import Plot, plot
from ._request import CompilerWarning, Error
from ._verdicts import Verdict, Verdicts, Verification, check, verify

__all__ = [
    "CompilerWarning",
    "Cost",
    "Error",
    "Measure",
    "Network",
    "Plot",
    "Sweep",
    "Verdict",
    "Verdicts",
    "Verification",
    "__version__",
    "build",
    "check",
    "compile",
    "cost",
    "load",
    "plot",
    "sweep",
    "verify",
]
