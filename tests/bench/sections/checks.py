"""Other tools against nnc, for agreement alone: models from exporters, and Marabou's proofs."""

import importlib.util
import sys

from report import Findings
from session import HERE, Session

MOST_SECONDS = 300
# The script, and a package that it needs.
CHECKS = {
    "Models freshly exported by PyTorch, Keras and skl2onnx": ("check_exporters.py", "skl2onnx"),
    "Marabou confirms exported properties": ("check_marabou.py", "maraboupy"),
}


def run(session: Session, findings: Findings) -> None:
    for name, (script, package) in session.rows(CHECKS):
        installed = importlib.util.find_spec(package)
        if installed:
            session.call("timeout", str(MOST_SECONDS), sys.executable, HERE / script, session.nnc)
        result = "passed" if installed else f"not run, since {package} is missing"
        findings.add_row("Agreement", {"Check": name, "Result": result})
