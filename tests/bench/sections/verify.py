"""The VNN-LIB instances that --instances lists, such as ACAS Xu's, against Marabou.

Each tool starts afresh for each instance, on one core. Marabou gets every tenth, and a time limit.
"""

import csv
import importlib.util
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from report import NNC, Findings, figure
from session import BenchError, Session, Skipped

MARABOU = (sys.executable, "-c", "from maraboupy.MarabouMain import main; main()")


@dataclass
class Attempt:
    solved: bool
    seconds: float


def attempt(who: str, command: list[str | Path], verdict: str, limit: float) -> Attempt:
    start = time.perf_counter()
    try:
        lines = subprocess.run(
            command, capture_output=True, text=True, timeout=limit
        ).stdout.split()
    except subprocess.TimeoutExpired:
        lines = []
    answer = next((line for line in lines if line in ("sat", "unsat")), None)
    if answer not in (None, verdict) and who == NNC:
        raise BenchError(f"{' '.join(map(str, command))} gave {answer}, not {verdict}")
    return Attempt(answer == verdict, time.perf_counter() - start)


def add_row(findings: Findings, who: str, attempts: list[Attempt]) -> None:
    cells = {"Verifier": who, "Instances": str(len(attempts))}
    cells["Solved"] = str(sum(each.solved for each in attempts))
    cells["Seconds"] = figure(sum(each.seconds for each in attempts))
    cells["Slowest"] = figure(max(each.seconds for each in attempts))
    findings.add_row("Safety properties", cells)


def run(session: Session, findings: Findings) -> None:
    if not session.instances:
        raise Skipped("it needs --instances")
    stride, limit = (30, 3) if session.quick else (10, 10)
    rows = csv.DictReader(session.instances.read_text().splitlines())
    listed = {f"{row['network']} {row['property']}": row for row in rows}
    ours: list[Attempt] = []
    theirs: list[Attempt] = []
    for index, (_, row) in enumerate(session.rows(listed)):
        files = [session.instances.parent / row[column] for column in ("network", "property")]
        ours.append(
            attempt(NNC, [session.nnc, "verify", *files, "--threads=1"], row["verdict"], 100)
        )
        if index % stride == 0 and importlib.util.find_spec("maraboupy"):
            command = [*MARABOU, *files, "--verbosity", "0"]
            theirs.append(attempt("Marabou", command, row["verdict"], limit))
    add_row(findings, NNC, ours)
    if theirs:
        add_row(findings, NNC, ours[::stride])
        add_row(findings, "Marabou", theirs)
        session.notes.append(f"Marabou is stopped after {limit} s, which counts in its time.")
