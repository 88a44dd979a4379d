"""Rewrites the generated parts of docs/performance.md, which lie between pairs of comments."""

import importlib.metadata
import platform
import re
from collections.abc import Mapping
from pathlib import Path

from report import Findings, markdown
from session import HERE, BenchError, Session

PAGE = HERE.parents[1] / "docs" / "performance.md"
PACKAGES = ("onnxruntime", "jax", "torch", "scipy", "numpy", "iree-base-compiler", "emx-onnx-cgen")


def processor_field(name: str) -> str:
    found = re.search(rf"^{name}\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return found[1] if found else ""


def machine(session: Session) -> str:
    flags = processor_field("flags").split()
    widest = next((f for f in ("avx512f", "avx2", "sse2") if f in flags), platform.machine())
    name = processor_field("model name") or platform.machine()
    if family := processor_field("cpu family"):
        name += f" (family {family}, model {processor_field('model')})"
    versions = {d.name.replace("_", "-"): d.version for d in importlib.metadata.distributions()}
    facts = {
        "Processor": f"{name}, {len(session.processors)} cores"
        + (", virtual" if "hypervisor" in flags else ""),
        "Widest vectors": widest.upper().removesuffix("F"),
        "System": platform.freedesktop_os_release()["PRETTY_NAME"],
        "nnc": session.call(session.nnc, "--version").splitlines()[0],
        "C compiler": session.call("cc", "--version").splitlines()[0],
        "Peers": ", ".join(f"{p} {versions[p]}" for p in PACKAGES if p in versions),
    }
    return markdown({"Part": part, "This run": fact} for part, fact in facts.items())


def targets_table(findings: Mapping[str, Findings]) -> str:
    return markdown(target for found in findings.values() for target in found.targets)


def rewrite(session: Session, findings: Mapping[str, Findings]) -> None:
    parts = {name: found.text() for name, found in findings.items()}
    parts |= {"machine": machine(session), "targets": targets_table(findings)}
    page = PAGE.read_text()
    for name, text in parts.items():
        before, opening, rest = page.partition(f"<!-- begin {name} -->\n")
        _, closing, after = rest.partition(f"<!-- end {name} -->\n")
        if not closing:
            raise BenchError(f"{PAGE} has no place for {name}")
        page = f"{before}{opening}\n{text}\n{closing}{after}"
    PAGE.write_text(page)
