"""`nnc run` on large files, beside the time that NumPy takes to read and write them."""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from race import Array
from report import Findings, figure
from session import BenchError, Session

EXPRESSION, INPUTS, WITHIN = "product(8, 2, 1e-3)", 8, 1.01e-3
Reader, Writer = Callable[[Path], Array], Callable[[Path, Array], None]
FORMATS: dict[str, tuple[Reader, Writer]] = {
    ".csv": (
        lambda path: np.loadtxt(path, delimiter=",", ndmin=2),
        lambda path, values: np.savetxt(path, values, "%.17g", ","),
    ),
    ".npy": (np.load, np.save),
}


def run(session: Session, findings: Findings) -> None:
    most = 100_000 if session.quick else 1_000_000
    for suffix, (read, write) in session.rows(FORMATS):
        for rows in (most // 10, most):
            x = np.random.default_rng(1).uniform(-2, 2, (rows, INPUTS))
            points, results = session.path(suffix), session.path(suffix)
            write(points, x)
            usage = session.usage("run", "-e", EXPRESSION, points, "-o", results)
            y = read(results)
            if not np.abs(y - x.prod(axis=1, keepdims=True)).max() <= WITHIN:
                raise BenchError(f"run gave wrong products for a {suffix} file")
            start = time.perf_counter()
            read(points)
            write(results, y)
            numpy_seconds = time.perf_counter() - start
            cells = {"File": suffix, "Rows": f"{rows:,}", "Seconds": figure(usage.seconds)}
            cells |= {"MB": figure(usage.megabytes), "NumPy's I/O alone": figure(numpy_seconds)}
            findings.add_row(f"`nnc run -e '{EXPRESSION}' IN -o OUT`, compiling included", cells)
