"""Steers plant.nn to rest with IPOPT, which gets its derivatives from nnc.

Run it with the packages nnc and casadi installed: python steer.py
"""

from pathlib import Path
from typing import Any

import casadi
import numpy as np

import nnc

STEPS, START = 30, [1.5, 0.0]


class Compiled(casadi.Callback):
    """A network as a CasADi function, or with `derived`, its Jacobian."""

    def __init__(self, net: nnc.Network, name: str, derived: bool = False) -> None:
        super().__init__()
        self.net, self.derived = net, derived
        self.construct(name, {})

    def get_n_in(self) -> int:
        return 2 if self.derived else 1  # a Jacobian is also given the outputs

    def get_sparsity_in(self, index: int) -> casadi.Sparsity:
        return casadi.Sparsity.dense(self.net.outputs if index else self.net.inputs)

    def get_sparsity_out(self, index: int) -> casadi.Sparsity:
        return casadi.Sparsity.dense(self.net.outputs, self.net.inputs if self.derived else 1)

    def eval(self, arguments: list[casadi.DM]) -> list[Any]:
        x = arguments[0].full().ravel()
        return [self.net.jacobian(x) if self.derived else self.net(x)]

    def has_jacobian(self) -> bool:
        return not self.derived

    def get_jacobian(self, name: str, *unused: Any) -> casadi.Function:
        self.derivative = Compiled(self.net, name, derived=True)  # CasADi does not keep it alive
        return self.derivative


net = nnc.compile(Path(__file__).with_name("plant.nn"))
step = Compiled(net, "step")

problem = casadi.Opti()
states, forces = problem.variable(2, STEPS + 1), problem.variable(STEPS)
problem.minimize(casadi.sumsqr(forces))
problem.subject_to(states[:, 0] == START)
problem.subject_to(states[:, STEPS] == 0)
problem.subject_to(problem.bounded(-2, forces, 2))
for k in range(STEPS):
    problem.subject_to(states[:, k + 1] == step(casadi.vertcat(states[:, k], forces[k])))
options = {"hessian_approximation": "limited-memory", "print_level": 0, "sb": "yes"}
problem.solver("ipopt", {"print_time": False}, options)
best = problem.solve().value(forces)

state = np.array(START)
for force in best:
    state = net([*state, force])
print(f"effort {best @ best:.4f}, and the cart ends {np.abs(state).max():.0e} from rest")
