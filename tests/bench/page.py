"""Puts a few of the figures in docs/performance.md, between its pairs of comments."""

import importlib.metadata
import platform
import re
import runpy
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from report import NNC, Findings, markdown
from session import HERE, BenchError, Session

PAGE = HERE.parents[1] / "docs" / "performance.md"
PACKAGES = (
    "onnxruntime",
    "openvino",
    "jax",
    "torch",
    "scipy",
    "iree-base-compiler",
    "emx-onnx-cgen",
    "casadi",
    "maraboupy",
)
LEAD = "nnc's lead"


@dataclass
class Excerpt:
    columns: dict[str, tuple[int, str]]  # by heading: which of the section's tables, and its column
    rows: str = ""  # a pattern for their names


def same(table: int, *headings: str) -> dict[str, tuple[int, str]]:
    return {heading: (table, heading) for heading in headings}


RACES = {"Batch": (0, NNC), "Batch lead": (0, LEAD), "One point": (1, NNC), "Point lead": (1, LEAD)}
EXCERPTS = {
    "constructed": Excerpt(RACES),
    "wide": Excerpt(same(1, "With", "Batch", "Batch over f64"), r"\((32|64|256),|_sum"),
    "dense": Excerpt(RACES),
    "i16": Excerpt(
        {"Batch": (0, NNC), "Lead": (0, "Lead over f32 peers"), "Over bf16": (0, "Lead over bf16")}
        | {"One point, over f32": (1, "Gain")}
    ),
    "runtimes": Excerpt(same(2, "Models", "Mean lead", "Least")),
    "jacobian": Excerpt(
        {"One point": (0, NNC), "Over CasADi": (0, LEAD), "Over JAX": (1, LEAD)}, "32, 4|128"
    ),
    "verify": Excerpt(same(0, "Instances", "Solved", "Seconds")),
    "mckean_vlasov": Excerpt(same(0, LEAD, "Build", "Build, MB")),
    "commands": Excerpt(
        same(0, "Milliseconds", "MB"),
        r"10\^6|(build|verify) -e 'product\((8|1000),",
    ),
    "scaling": Excerpt(same(0, "Seconds", "MB"), "^[19]"),
}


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
    peers = ", ".join(f"{p} {versions[p]}" for p in PACKAGES if p in versions)
    tools = (session.call(tool, "--version").splitlines()[0] for tool in (session.nnc, "cc"))
    kind = "virtual cores" if "hypervisor" in flags else "cores"
    return (
        f"{name}, {len(session.processors)} {kind} with {widest.upper().replace('512F', '-512')}. "
        f"{', '.join(tools)}, {peers}.\n"
    )


def short_table(excerpt: Excerpt, found: Findings) -> str:
    """The tables of an excerpt have the same rows, each named in its first cell."""
    tables, rows = list(found.tables.values()), []
    first, _ = next(iter(excerpt.columns.values()))
    for index, row in enumerate(tables[first] if first < len(tables) else []):
        heading, name = next(iter(row.items()))
        if re.search(excerpt.rows, name):
            cells = {to: tables[t][index].get(of, "") for to, (t, of) in excerpt.columns.items()}
            rows.append({heading: name, **cells})
    return markdown(rows)


def excerpts(findings: Mapping[str, Findings]) -> dict[str, str]:
    names = [name for name in EXCERPTS if name in findings]
    return {name: text for name in names if (text := short_table(EXCERPTS[name], findings[name]))}


def rewrite(parts: Mapping[str, str]) -> None:
    page = PAGE.read_text()
    for name, text in parts.items():
        before, opening, rest = page.partition(f"<!-- begin {name} -->\n")
        _, closing, after = rest.partition(f"<!-- end {name} -->\n")
        if not closing:
            raise BenchError(f"{PAGE} has no place for {name}")
        page = f"{before}{opening}\n{text}\n{closing}{after}"
    PAGE.write_text(page)
    runpy.run_path(str(HERE.parent / "docs" / "headline.py"), run_name="__main__")
