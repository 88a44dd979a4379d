"""Trains balance.onnx: from an upright pendulum's angle and speed to a torque in (-2, 2).

The gradient of the cost comes straight through the simulation. Needs torch and onnx.
"""

from pathlib import Path

import torch
from torch import nn

STEP = 0.1


class Policy(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(2, 16), nn.ReLU(), nn.Linear(16, 16), nn.ReLU(), nn.Linear(16, 1)
        )

    def forward(self, state: torch.Tensor) -> torch.Tensor:
        return 2 * torch.tanh(self.layers(state))


def cost_of_runs(policy: Policy, state: torch.Tensor) -> torch.Tensor:
    costs = []
    for _ in range(30):
        angle, speed, torque = state[:, :1], state[:, 1:], policy(state)
        speed = speed + STEP * (torch.sin(angle) + torque)
        state = torch.cat([angle + STEP * speed, speed], 1)
        costs.append(state.square().sum(1).mean() + 0.1 * torque.square().mean())
    return torch.stack(costs).mean()


def main() -> None:
    torch.manual_seed(0)
    policy = Policy()
    optimizer = torch.optim.Adam(policy.parameters(), lr=0.01)
    for _ in range(300):
        optimizer.zero_grad()
        cost_of_runs(policy, torch.rand(256, 2) * 2 - 1).backward()
        optimizer.step()
    # The TorchScript exporter leaves no source paths in the file.
    path = Path(__file__).with_name("balance.onnx")
    names = {"input_names": ["state"], "output_names": ["torque"]}
    torch.onnx.export(policy.eval(), (torch.zeros(1, 2),), path, dynamo=False, **names)


if __name__ == "__main__":
    main()
