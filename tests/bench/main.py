"""Times nnc beside its peers, and fails if their answers differ. scripts/bench starts it.

It prints every table. With no section named, and without --quick, --peers or --against, it also
puts a few of their figures in docs/performance.md.
"""

import argparse
import importlib
import os
import sys
import tempfile
import time
import traceback
from pathlib import Path

from report import Findings
from session import BenchError, Session, Skipped

# Each is a module of sections/, with a function run(session, findings).
SECTIONS = (
    "constructed",
    "dense",
    "i16",
    "general",
    "models",
    "runtimes",
    "startup",
    "wide",
    "mckean_vlasov",
    "python",
    "threads",
    "shapes",
    "batches",
    "variants",
    "jacobian",
    "commands",
    "scaling",
    "streaming",
    "verify",
    "checks",
    "against",
)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    add = parser.add_argument
    add(
        "sections",
        nargs="*",
        metavar="SECTION[:ROW]",
        help=f"of {', '.join(SECTIONS)}; ROW is any part of a row's name",
    )
    add("--build", type=Path, required=True, help="a build folder with nnc and libnnc_bench.so")
    add("--quick", action="store_true", help="fewer turns, smaller files, and only three peers")
    add("--peers", metavar="A,B", help="parts of the peers' names, such as onnx,jax; or none")
    add("--models", type=Path, metavar="DIR", help="a folder of .onnx and .nnet files")
    add("--instances", type=Path, metavar="CSV", help="rows of network, property and verdict")
    add("--against", type=Path, metavar="NNC", help="time this build beside another build's nnc")
    add("--write", action="store_true", help="put these sections' figures in the page")
    options = parser.parse_args()
    if options.against:
        options.sections = options.sections or ["against"]
    for word in options.sections:
        if word.partition(":")[0] not in SECTIONS:
            parser.error(f"there is no section {word}; try {', '.join(SECTIONS)}")
    reduced = options.quick or options.peers or any(":" in word for word in options.sections)
    if options.write and reduced:
        parser.error("--write takes whole sections, without --quick or --peers")
    options.write = options.write or not (reduced or options.sections)
    return options


def keep_to_one_processor() -> list[int]:
    """Must come before any peer is imported, since they size their thread pools then."""
    processors = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, processors[-1:])
    os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false"
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ[name] = "1"
    # These would force OpenBLAS to use kernels for another processor.
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(name, None)
    return processors


def choose_peers(options: argparse.Namespace) -> list[str]:
    import peers

    if options.peers:
        parts = options.peers.lower().split(",")
        return [name for name in peers.installed() if any(part in name.lower() for part in parts)]
    return list(peers.QUICK) if options.quick else peers.installed()


def run_sections(session: Session, words: list[str]) -> tuple[dict[str, Findings], list[str]]:
    """The findings by section, and the sections that failed."""
    findings: dict[str, Findings] = {}
    failed = []
    for word in words:
        name, _, session.row_filter = word.partition(":")
        print(name, file=sys.stderr, flush=True)
        start, found = time.perf_counter(), findings.setdefault(name, Findings())
        session.notes = found.notes
        try:
            importlib.import_module(f"sections.{name}").run(session, found)
        except Skipped as reason:
            print(f"  skipped: {reason}", file=sys.stderr)
            del findings[name]
            continue
        except Exception as error:  # a peer may raise anything, and the other sections go on
            known = isinstance(error, BenchError)
            print(f"error: {error}" if known else traceback.format_exc(), file=sys.stderr)
            failed.append(name)
        print(f"\n## {name} ({time.perf_counter() - start:.0f} s)\n\n{found.text()}", flush=True)
    return findings, failed


def main() -> int:
    options, processors = parse_arguments(), keep_to_one_processor()
    import page

    build, models = options.build.resolve(), options.models and options.models.resolve()
    other = options.against and options.against.resolve()
    with tempfile.TemporaryDirectory(dir=build) as scratch:
        peers = choose_peers(options)
        session = Session(
            build, build / "nnc", other, Path(scratch), options.quick, peers, models, processors
        )
        session.instances = options.instances and options.instances.resolve()
        findings, failed = run_sections(session, options.sections or list(SECTIONS))
        if options.write:
            parts = page.excerpts({name: findings[name] for name in findings if name not in failed})
            if parts:
                page.rewrite(parts | {"machine": page.machine(session)})
    if failed:
        print(f"error: these sections failed: {', '.join(failed)}", file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
