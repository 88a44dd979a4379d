"""The time and memory of whole commands, on usual inputs and on far larger ones."""

import json
import math
import shlex

from report import Findings, code, figure
from session import HERE, BenchError, Session, Usage

EXAMPLE = HERE / "sections" / "rewritten.nn"
HUGE_PRODUCT_PARAMS = "27672818557196797825"


def check_cost(usage: Usage) -> None:
    if (params := json.loads(usage.output)[0]["params"]["formula"]) != HUGE_PRODUCT_PARAMS:
        raise BenchError(f"cost gave {params} parameters, not {HUGE_PRODUCT_PARAMS}")


def check_product(usage: Usage, inputs: int, eps: float) -> None:
    if not abs(float(usage.output) - math.prod(point(inputs))) <= 1.01 * eps:
        raise BenchError(f"the product of {inputs} inputs is not {usage.output}")


def point(inputs: int) -> list[float]:
    return [(-1.25, 0.8125, 1.03125, 0.96875)[i % 4] for i in range(inputs)]


def product_runs() -> dict[str, tuple[int, float]]:
    sizes = ((8, "1e-3", ""), (80, "1e-3", ""), (1000, "1e-6", ""))
    sizes += ((8, "1e-3", " --exact"), (80, "1e-3", " --exact"))
    return {f"run -e 'product({d}, 2, {eps})'{how}": (d, float(eps)) for d, eps, how in sizes}


HUGE_COST = "cost -e 'product(10^6, 2, 1e-6)' --json"
COMMANDS = (
    f"check {EXAMPLE.name}",
    "cost -e square",
    "cost -e product",
    "cost -e 'product(8, 2, 1e-3)'",
    HUGE_COST,
    "build -e 'product(8, 2, 1e-3)' -o out.o",
    "build -e 'product(80, 2, 1e-3)' -o out.o",
    "build -e 'product(1000, 2, 1e-6)' -o out.o",
    "build -e 'periodic_product(sin, 4, 3.5, 0.1)' -o out.o",
    "build -e 'periodic_product(sin, 40, 3.5, 0.1)' -o out.o",
    "verify -e 'product(8, 2, 1e-3)'",
    "verify -e 'product(80, 2, 1e-3)'",
    *product_runs(),
)


def run(session: Session, findings: Findings) -> None:
    (session.scratch / EXAMPLE.name).write_text(EXAMPLE.read_text())
    for command, _ in session.rows(dict.fromkeys(COMMANDS)):
        words, product = shlex.split(command), product_runs().get(command)
        if product:
            words.append("--at=" + ",".join(map(str, point(product[0]))))
        usage = session.usage(*words)
        if product:
            check_product(usage, *product)
        if command == HUGE_COST:
            check_cost(usage)
        name = code(f"nnc {command}")
        cells = {"Milliseconds": figure(1e3 * usage.seconds), "MB": figure(usage.megabytes)}
        findings.add_row("From start to end", {"Command": name, **cells})
