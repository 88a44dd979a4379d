"""One network in each instruction set that this processor has, and in each arithmetic."""

from layers import named, target_and_layers
from native import Compiled
from page import processor_field
from race import BATCHES, checked_race, race, require_agreement
from report import Findings, figure
from session import Session

# The name for --cpu, and the flag by which Linux reports it.
PROCESSORS = {
    "SSE2": ("x86-64", "sse2"),
    "AVX2": ("x86-64-v3", "avx2"),
    "AVX-512": ("x86-64-v4", "avx512vl"),
}
ARITHMETICS = {
    "f32": ("--io", "f32", "--precision", "f32"),
    "f64": ("--precision", "f64"),
    "128 bits": ("--precision", "128"),
    "256 bits": ("--precision", "256"),
    "1,024 bits": ("--precision", "1024"),
}
NETWORKS = named("product(5, 1.5, 1e-3)", "periodic_sum(sin, 6, 0, 2, 0.2)", [13, 97, 61, 33, 3])


def run(session: Session, findings: Findings) -> None:
    flags = processor_field("flags").split()
    processors = {name: cpu for name, (cpu, flag) in PROCESSORS.items() if flag in flags}
    for name, network in session.rows(NETWORKS):
        target, layers = target_and_layers(session, network, "float64")
        builds = {"Default": Compiled(session, *target)}
        builds |= {name: Compiled(session, *target, "--cpu", c) for name, c in processors.items()}
        x = builds["Default"].sample(BATCHES[0])
        expected = layers(x)
        times = checked_race(session, {key: b.batch(x) for key, b in builds.items()}, expected)
        cells = {key: figure(nanoseconds) for key, nanoseconds in times.items()}
        findings.add_row("By instruction set, in f64", {"Network": name, **cells})

        builds = {key: Compiled(session, *target, *words) for key, words in ARITHMETICS.items()}
        runs = {key: build.batch(x.astype(f"f{build.info.type}")) for key, build in builds.items()}
        cells = {key: figure(nanoseconds) for key, nanoseconds in race(session, runs).items()}
        for key, batch in runs.items():
            require_agreement(key, batch.outputs(), expected)
        findings.add_row("By arithmetic", {"Network": name, **cells})
