"""What every section is given: the options, a scratch folder, and ways to run programs."""

import ctypes
import itertools
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TypeVar

HERE = Path(__file__).resolve().parent
PEER_COMPILE_SECONDS = 30
TIMED_OUT = 124  # the status that `timeout` gives
Row = TypeVar("Row")


class BenchError(Exception):
    """A program failed, or two contestants gave different answers."""


class Skipped(Exception):
    """A section lacks something that it needs."""


class NotCompiled(Exception):
    """A peer's compiler failed, or took more than PEER_COMPILE_SECONDS."""


@dataclass
class Usage:
    seconds: float
    megabytes: float  # the most that was resident
    output: str


@dataclass
class Session:
    build: Path
    nnc: Path
    other: Path | None  # another build's nnc
    scratch: Path
    quick: bool
    peers: list[str]
    models: Path | None
    processors: list[int]  # all that we may use; this process keeps to the last
    instances: Path | None = None  # of verification
    row_filter: str = ""
    notes: list[str] = field(default_factory=list)  # for under the running section's tables
    _serial: Iterator[int] = field(default_factory=itertools.count)

    @cached_property
    def helpers(self) -> ctypes.CDLL:
        return ctypes.CDLL(str(self.build / "libnnc_bench.so"))

    def rows(self, rows: Mapping[str, Row]) -> Iterator[tuple[str, Row]]:
        """Those of a section's rows that the command line asked for."""
        for name, row in rows.items():
            if self.row_filter in name:
                print(f"  {name}", file=sys.stderr, flush=True)
                yield name, row

    def path(self, suffix: str) -> Path:
        return self.scratch / f"file{next(self._serial)}{suffix}"

    def call(self, *command: str | Path) -> str:
        done = subprocess.run(command, capture_output=True, text=True, cwd=self.scratch)
        if done.returncode != 0:
            words = " ".join(map(str, command))
            raise BenchError(f"{words} gave status {done.returncode}:\n{done.stdout}{done.stderr}")
        return done.stdout

    def compile_peer(self, *command: str | Path) -> None:
        limited = "timeout", str(PEER_COMPILE_SECONDS), *command
        status = subprocess.run(limited, stdout=subprocess.DEVNULL, cwd=self.scratch).returncode
        if status == TIMED_OUT:
            raise NotCompiled(f"it took more than {PEER_COMPILE_SECONDS} s")
        if status != 0:
            raise NotCompiled(f"its compiler gave status {status}")

    def usage(self, *arguments: str | Path, most: int = 5) -> Usage:
        """Runs nnc from start to end: a few times if it is quick, keeping the best."""
        log = self.path(".txt")
        tries: list[Usage] = []
        while len(tries) < most and sum(t.seconds for t in tries) < (0.2 if self.quick else 1):
            start = time.perf_counter()
            # A direct child would count this process's memory as its own.
            output = self.call("time", "-f", "%M", "-o", log, self.nnc, *arguments)
            tries.append(Usage(time.perf_counter() - start, int(log.read_text()) / 1024, output))
        return min(tries, key=lambda t: t.seconds)
