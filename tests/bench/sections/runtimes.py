"""The ONNX files of --models beside the faster of ONNX Runtime and OpenVINO.

A file NAME.shapes beside NAME.onnx holds its --shapes.
"""

import multiprocessing
from contextlib import suppress
from statistics import geometric_mean

import numpy as np
from model_runtimes import Model, ModelRuntime, OnnxRuntimeModel, OpenVinoModel
from native import Compiled
from peers import ORT
from race import POINTS, Array, Run, best_by_name, race, require_agreement
from report import NNC, Findings, figure, lead, race_cells
from session import BenchError, Session, Skipped

RUNTIMES: dict[str, type[ModelRuntime]] = {ORT: OnnxRuntimeModel, "OpenVINO": OpenVinoModel}
POINT, BATCH = "One point a call", "In a batch"


def batch_runs(runtime: type[ModelRuntime], model: Model, x: Array, y: Array) -> list[Run]:
    """None if the graph cannot be made to take a batch."""
    for reshapes in (False, True):
        try:
            peer = runtime(model.with_free_batch(reshapes))
            runs = [peer.batch(x[:rows]) for rows in peer.batches]
            require_agreement(runtime, runs[-1].outputs(), y)
            return runs
        except Exception:  # the runtimes' errors have no common base
            continue
    return []


def rehearse(runtime: type[ModelRuntime], model: Model, x: Array, y: Array) -> None:
    with suppress(Exception):
        runtime(model).batch(x[:1])
        batch_runs(runtime, model, x, y)


def crashes(runtime: type[ModelRuntime], model: Model, x: Array, y: Array) -> bool:
    """Tried in a child, since a crash here would end the whole benchmark."""
    context = multiprocessing.get_context("spawn")
    child = context.Process(target=rehearse, args=(runtime, model, x, y))
    child.start()
    child.join()
    return child.exitcode != 0


def time_model(
    session: Session, title: str, compiled: Compiled, model: Model
) -> dict[str, dict[str, float]]:
    x = np.random.default_rng(1).uniform(-1, 1, (POINTS, compiled.info.inputs)).astype(np.float32)
    y = compiled(x)
    runs = {(NNC, 1): compiled.points(x), (NNC, POINTS): compiled.batch(x)}
    for name, runtime in RUNTIMES.items():
        if crashes(runtime, model, x, y):
            session.notes.append(f"{name} crashes on {title}.")
            continue
        try:
            runs[name, 1] = runtime(model).batch(x[:1])
        except Exception:
            session.notes.append(f"{name} does not run {title}.")
            continue
        require_agreement(name, runs[name, 1].outputs(), y[:1])
        batches = batch_runs(runtime, model, x, y)
        runs |= {(name, batch.rows): batch for batch in batches}
        if not batches:
            session.notes.append(f"{name} runs {title} only point by point.")
    times = race(session, runs)
    require_agreement(NNC, runs[NNC, 1].outputs(), y)
    points = {name: time for (name, rows), time in times.items() if rows == 1}
    if all(rows == 1 for name, rows in times if name != NNC):
        return {POINT: points}  # a batch against single calls would flatter nnc
    return {POINT: points, BATCH: best_by_name(times.items()) | {NNC: times[NNC, POINTS]}}


def run(session: Session, findings: Findings) -> None:
    if not session.models:
        raise Skipped("it needs --models")
    leads: dict[str, list[float]] = {POINT: [], BATCH: []}
    for name, path in session.rows({p.stem: p for p in sorted(session.models.glob("*.onnx"))}):
        beside = path.with_suffix(".shapes")
        shapes = beside.read_text().strip() if beside.exists() else None
        try:
            options = ("--shapes", shapes) if shapes else ()
            compiled = Compiled(session, path, "--io", "f32", *options)
        except BenchError:
            findings.notes.append(f"nnc refuses {name}.")
            continue
        built = {"Build, s": figure(compiled.usage.seconds)}
        for call, times in time_model(session, name, compiled, Model.read(path, shapes)).items():
            ratio = lead(times)
            leads[call] += [ratio] if ratio else []
            findings.add_row(call, {"Model": name, **race_cells(times, ratio), **built})
    for call, ratios in leads.items():
        if ratios:
            cells = {"Call": call, "Models": str(len(ratios))}
            cells["Mean lead"] = f"{figure(geometric_mean(ratios))}x"
            cells["Least"] = f"{figure(min(ratios))}x"
            findings.add_row("Over all, with a geometric mean", cells)
