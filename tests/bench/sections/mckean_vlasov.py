"""A multilevel Picard network, against its recursion in vectorized NumPy on the same samples."""

import ctypes
import math
import time
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from native import Compiled, address
from race import Array, require_agreement
from report import Findings, figure
from session import Session

D, HIDDEN, ROWS, SEED = 10, 40, 1024, 1
Key = tuple[int, ...]


@dataclass
class Level:
    """X at one time, as x + offset + the sum of factor * drift(first, second)."""

    offset: Array
    terms: list[tuple[float, "Level", "Level"]]


class Recursion:
    """Equation (52) with T = 1. Points are columns."""

    def __init__(self, session: Session, n: int) -> None:
        random = np.random.default_rng(0)
        shapes = (HIDDEN, 2 * D), (HIDDEN, 1), (D, HIDDEN), (D, 1), (1, D)
        self.w1, self.b1, self.w2, self.b2, self.payoff = (
            random.normal(0, 0.15, shape).round(4) for shape in shapes
        )
        self.helpers, self.n, self.paths = session.helpers, n, n**n
        self.helpers.bench_uniform.restype = ctypes.c_double
        self.drift_at_zero = self.drift(np.zeros((2 * D, 1)))

    def source(self) -> str:
        def affine(weights: Array, bias: Array) -> str:
            return f"affine({weights.tolist()}, {bias.ravel().tolist()})"

        drift = f"{affine(self.w2, self.b2)} @ relu({HIDDEN}) @ {affine(self.w1, self.b1)}"
        payoff = f"relu(1) @ affine({self.payoff.tolist()})"
        sizes = f"{self.n}, {self.n}, {self.paths}"
        return f"export net mean = mckean_vlasov({drift}, {payoff}, 1, {sizes}, {SEED})\n"

    def drift(self, both: Array) -> Array:
        hidden = self.w1 @ both
        hidden += self.b1
        result = self.w2 @ np.maximum(hidden, 0, out=hidden)
        result += self.b2
        return result

    def draw(self, n: int, t: Fraction, key: Key) -> Level:
        grid, path = self.n**n, np.empty((D, 1))
        when = ctypes.c_long(math.floor(t * grid)), ctypes.c_long(grid)
        self.helpers.bench_brownian(*words(key), *when, ctypes.c_size_t(D), address(path))
        level = Level(path + float(t) * self.drift_at_zero, [])
        for lower in range(1, n):
            count = self.n ** (n - lower)
            for k in range(1, count + 1):
                other = (*key, n, k, lower)
                s, factor = (
                    t * Fraction(self.helpers.bench_uniform(*words(other))),
                    float(t) / count,
                )
                level.terms.append((factor, self.draw(lower, s, key), self.draw(lower, s, other)))
                if lower == 1:
                    level.offset -= factor * self.drift_at_zero
                else:
                    below = self.draw(lower - 1, s, key), self.draw(lower - 1, s, other)
                    level.terms.append((-factor, *below))
        return level

    def evaluate(self, level: Level, x: Array, out: Array) -> Array:
        np.add(x, level.offset, out=out)
        for factor, first, second in level.terms:
            both = np.empty((2 * D, x.shape[1]))
            self.evaluate(first, x, both[:D])
            self.evaluate(second, x, both[D:])
            term = self.drift(both)
            term *= factor
            out += term
        return out

    def mean(self, x: Array) -> tuple[Array, float]:
        """The network's outputs, and the seconds they took apart from drawing the samples."""
        columns, total, seconds = np.ascontiguousarray(x.T), np.zeros((1, len(x))), 0.0
        for path in range(1, self.paths + 1):
            level = self.draw(self.n, Fraction(1), (path,))
            start = time.process_time()
            end = self.evaluate(level, columns, np.empty_like(columns))
            total += np.maximum(self.payoff @ end, 0)
            seconds += time.process_time() - start
        return total.T / self.paths, seconds


def words(key: Key) -> tuple[object, ...]:
    return (ctypes.c_long * (1 + len(key)))(SEED, *key), ctypes.c_size_t(1 + len(key))


def run(session: Session, findings: Findings) -> None:
    recursion, source = Recursion(session, 3 if session.quick else 4), session.path(".nn")
    source.write_text(recursion.source())
    compiled = Compiled(session, source)
    x = compiled.sample(ROWS)
    expected, theirs = recursion.mean(x)
    start = time.process_time()
    found = compiled(x)
    ours = time.process_time() - start
    require_agreement("nnc", found, expected)

    build = compiled.usage
    cells = {"n = m": str(recursion.n), "nnc": figure(ours), "NumPy": figure(theirs)}
    cells |= {"nnc's lead": f"{figure(theirs / ours)}x", "Build": figure(build.seconds)}
    cells["Build, MB"] = figure(build.megabytes)
    findings.add_row(f"In seconds, for one batch of {ROWS:,}", cells)
