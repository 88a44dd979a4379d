"""Values with their Jacobians: one point against CasADi's generated C, and a batch against JAX."""

import ctypes
from ctypes import c_size_t, c_void_p
from typing import Any

import numpy as np
from layers import ACTIVATIONS, Layers, random_layers
from native import POINT_HEADING, Compiled, PointFunction, address, c_run
from peers import JAX, Jax
from race import BATCHES, Array, Engine, Run, race_batches, race_points
from report import NNC, Findings, lead, race_cells
from session import NotCompiled, Session

NETWORKS = {
    "tanh 2, 32, 32, 1": ([2, 32, 32, 1], "tanh"),
    "tanh 6, 32, 32, 4": ([6, 32, 32, 4], "tanh"),
    "tanh 3, 64, 64, 64, 3": ([3, 64, 64, 64, 3], "tanh"),
    "ReLU 12, 64, 64, 4": ([12, 64, 64, 4], "relu"),
    "tanh 17, 128, 128, 13": ([17, 128, 128, 13], "tanh"),
}
SLOPES = {"tanh": lambda y: 1 - y * y, "relu": lambda y: 1.0 * (y > 0)}
MOST_EXPANDED_WEIGHTS = 1500  # the C compiler takes minutes on more straight-line code

# Each contestant writes y and then J into one row.
NNC_CALLS = """#include <stddef.h>
int nn_net_jacobian(const void *, double *, double *);
int nn_net_jacobian_batch(size_t, const void *, double *, double *);
int point(const void *x, double *y) {{ return nn_net_jacobian(x, y, y + {outputs}); }}
int batch(size_t n, const void *x, double *y) {{
    return nn_net_jacobian_batch(n, x, y, y + n * {outputs});
}}
"""
CASADI_CALL = """#include "{source}"
{heading} {{
    static double work[{work} + 1];
    static casadi_int indexes[{indexes} + 1];
    const double *arguments[{arguments}] = {{x}};
    double *results[{results}] = {{y, (double *)y + {outputs}}};
    return joint(arguments, results, indexes, work, 0);
}}
"""


def by_hand(layers: Layers, x: Array) -> Array:
    """The chain rule, in NumPy."""
    slopes = np.eye(x.shape[1])[None]
    for index, (weights, bias) in enumerate(layers.maps):
        if index:
            x = ACTIVATIONS[layers.activation](x)
            slopes = SLOPES[layers.activation](x)[:, :, None] * slopes
        x, slopes = x @ weights.T + bias, weights @ slopes
    return np.hstack([x, slopes.reshape(len(x), -1)])


def row_length(layers: Layers) -> int:
    return layers.widths[-1] * (layers.widths[0] + 1)


class NncJacobian(PointFunction):
    batches = BATCHES

    def __init__(self, session: Session, layers: Layers) -> None:
        built = Compiled(session, layers.path, "--jacobian")
        source, library = session.path(".c"), session.path(".so")
        self.values = layers.widths[-1]
        source.write_text(NNC_CALLS.format(outputs=self.values))
        session.call("cc", "-O2", "-shared", "-fPIC", source, built.path, "-o", library)
        self.library = ctypes.CDLL(str(library))
        super().__init__(
            session, ctypes.cast(self.library.point, c_void_p).value, row_length(layers)
        )

    def batch(self, x: Array) -> Run:
        both, rows = self.space_for(x), len(x)
        run = c_run(
            self.helpers.bench_batches,
            both,
            self.library.batch,
            c_size_t(rows),
            address(x),
            address(both),
        )
        parts = np.split(both.reshape(-1), [rows * self.values])
        return Run(rows, run.repeat, lambda: np.hstack([part.reshape(rows, -1) for part in parts]))


def casadi_c(session: Session, layers: Layers, expanded: bool) -> Engine:
    import casadi

    x = values = casadi.MX.sym("x", layers.widths[0])
    for index, (weights, bias) in enumerate(layers.maps):
        if index:
            values = casadi.tanh(values) if layers.activation == "tanh" else casadi.fmax(values, 0)
        values = casadi.DM(weights) @ values + bias
    joint = casadi.Function("joint", [x], [values, casadi.densify(casadi.jacobian(values, x).T)])
    joint = joint.expand() if expanded else joint
    generated, source, library = session.path(".c"), session.path(".c"), session.path(".so")
    generator = casadi.CodeGenerator(generated.name)
    generator.add(joint)
    generator.generate(f"{generated.parent}/")
    sizes = {
        "work": joint.sz_w(),
        "indexes": joint.sz_iw(),
        "arguments": joint.sz_arg(),
        "results": joint.sz_res(),
    }
    source.write_text(
        CASADI_CALL.format(
            source=generated, heading=POINT_HEADING, outputs=layers.widths[-1], **sizes
        )
    )
    flags = "-O3", "-march=native", "-fPIC", "-fno-semantic-interposition", "-shared"
    session.compile_peer("cc", *flags, source, "-o", library, "-lm")
    point = ctypes.cast(ctypes.CDLL(str(library)).point, c_void_p)
    return PointFunction(session, point.value, row_length(layers))


class JaxJacobian(Jax):
    def __init__(self, layers: Layers, mode: str) -> None:
        super().__init__(layers)
        self.mode = getattr(self.jax, mode)

    def batch(self, x: Array) -> Run:
        activation = getattr(self.jax.nn, self.layers.activation)

        def network(values: Any) -> Any:
            for index, (weights, bias) in enumerate(self.layers.maps):
                values = (activation(values) if index else values) @ weights.T + bias
            return values, values

        points = self.jax.device_put(x)
        compiled = self.jax.jit(self.jax.vmap(self.mode(network, has_aux=True))).lower(x).compile()
        return Run.of(
            len(x),
            lambda: compiled(points)[0].block_until_ready(),
            lambda: np.hstack([np.reshape(part, (len(x), -1)) for part in compiled(points)[::-1]]),
        )


def run(session: Session, findings: Findings) -> None:
    for name, (widths, activation) in session.rows(NETWORKS):
        layers = random_layers(session, widths, "float64", activation)
        x = np.random.default_rng(1).uniform(-1, 1, (BATCHES[-1], widths[0]))
        expected, ours = by_hand(layers, x), NncJacobian(session, layers)

        engines = {NNC: ours, "CasADi MX": casadi_c(session, layers, False)}
        try:
            if layers.weights <= MOST_EXPANDED_WEIGHTS and not session.quick:
                engines["CasADi SX"] = casadi_c(session, layers, True)
        except NotCompiled as reason:
            session.notes.append(f"CasADi SX is left out of {name}: {reason}.")
        times = race_points(session, engines, x, expected)
        findings.add_row("One point, in f64", {"Network": name} | race_cells(times, lead(times)))

        engines = {f"{JAX} {mode}": JaxJacobian(layers, mode) for mode in ("jacfwd", "jacrev")}
        times = race_batches(session, {NNC: ours} | engines, x, expected)
        findings.add_row("A batch, in f64", {"Network": name} | race_cells(times, lead(times)))
