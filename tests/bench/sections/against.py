"""This build beside another build of nnc: the speed of their code, and of their commands."""

import dataclasses
import math
import resource
import shlex
import statistics
from collections.abc import Iterator

import numpy as np
from layers import Target, random_layers
from native import Compiled
from race import race_batches, race_points
from report import Findings, code, figure
from session import Session, Skipped

THIS, OTHER = "This", "Other"
CONSTRUCTED = (
    "product(8, 2, 1e-3)",
    "periodic_product(sin, 4, 3.5, 0.1)",
    "takagi([2^(-k) for k in 1..20])",
    "maximum(50)",
    "approx((a, v) => -sin(a) - v/10, [[-3, 3], [-8, 8]], 1e-7)",
    "product(32, 2, 1e-3)",  # these two need wide arithmetic
    "periodic_product(sin, 32, 3.5, 0.5)",
)
# The widths, the type and the activation.
DENSE = {
    "Dense 3, 7, 5, 1": ([3, 7, 5, 1], "float32", "relu"),
    "Dense 4, 32, 32, 2": ([4, 32, 32, 2], "float32", "relu"),
    "Dense 5, 50 x 6, 5": ([5, *[50] * 6, 5], "float32", "relu"),
    "Dense 784, 256, 256, 10": ([784, 256, 256, 10], "float32", "relu"),
    "Dense 13, 97, 61, 33, 3 in f64": ([13, 97, 61, 33, 3], "float64", "relu"),
    "Dense 17, 64, 64, 6, tanh": ([17, 64, 64, 6], "float32", "tanh"),
    "Dense 100, 200, 200, 10, sigmoid": ([100, 200, 200, 10], "float32", "sigmoid"),
}
MODEL, MODEL_WIDTHS = "model.onnx", [784, 256, 256, 10]
COMMANDS = (
    "cost -e square",
    "cost -e product",
    "cost -e 'product(10^6, 2, 1e-6)'",
    f"cost {MODEL}",
    "build -e 'product(8, 2, 1e-3)' -o out.o",
    "build -e 'product(200, 2, 1e-6)' -o out.o",
    "build -e 'periodic_product(sin, 4, 3.5, 0.1)' -o out.o",
    f"build {MODEL} -o out.o",
    "run -e 'product(3, 2, 1e-3)' --at 0.5,1.5,2",
    "run -e 'product(8, 2, 1e-3)' points.csv -o out.csv",
    "verify -e 'product(4, 2, 1e-3)'",
)
Ratios = dict[str, list[float]]  # by caption


def add_row(
    findings: Findings, ratios: Ratios, caption: str, name: str, times: dict[str, float]
) -> None:
    ratio = times[THIS] / times[OTHER]
    ratios.setdefault(caption, []).append(ratio)
    cells = {who: figure(time) for who, time in times.items()}
    findings.add_row(caption, {"": name, **cells, "This / other": f"{ratio:.2f}"})


def targets(session: Session) -> Iterator[tuple[str, Target]]:
    yield from session.rows({code(text): ("-e", text) for text in CONSTRUCTED})
    for name, shape in session.rows(DENSE):
        yield name, (random_layers(session, *shape).path,)


def time_code(sessions: dict[str, Session], findings: Findings, ratios: Ratios) -> None:
    for name, target in targets(sessions[THIS]):
        builds = {who: Compiled(session, *target) for who, session in sessions.items()}
        x = builds[OTHER].sample()
        expected = builds[OTHER](x)
        # Each build of a construction chooses its arithmetic, and may use all of its bound.
        bounds = sum(build.info.rounding_bound for build in builds.values())
        relative = bounds / np.abs(expected).max() + 1e-9 if target[0] == "-e" else 0
        for call, contest in (("In a batch", race_batches), ("One point a call", race_points)):
            times = contest(sessions[THIS], builds, x, expected, relative)
            add_row(findings, ratios, f"{call}, in nanoseconds a point", name, times)


def processor_seconds(session: Session, command: str) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    session.call(session.nnc, *shlex.split(command))
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def time_commands(sessions: dict[str, Session], findings: Findings, ratios: Ratios) -> None:
    session = sessions[THIS]
    random_layers(session, MODEL_WIDTHS).path.rename(session.scratch / MODEL)
    points = np.random.default_rng(1).uniform(-2, 2, (50_000, 8))
    np.savetxt(session.scratch / "points.csv", points, "%.17g", ",")
    for name, command in session.rows({code(f"nnc {c}"): c for c in COMMANDS}):
        best = dict.fromkeys(sessions, math.inf)
        for who in list(sessions) * (2 if session.quick else 4):
            best[who] = min(best[who], 1e3 * processor_seconds(sessions[who], command))
        add_row(findings, ratios, "Commands, in milliseconds", name, best)


def run(session: Session, findings: Findings) -> None:
    if not session.other:
        raise Skipped("it needs --against")
    sessions = {THIS: session, OTHER: dataclasses.replace(session, nnc=session.other)}
    ratios: Ratios = {}
    time_code(sessions, findings, ratios)
    time_commands(sessions, findings, ratios)
    for caption, values in ratios.items():
        mean = statistics.geometric_mean(values)
        findings.add_row(caption, {"": "Geometric mean", "This / other": f"{mean:.2f}"})
