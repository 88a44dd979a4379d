"""Trains dew_point.onnx: from air temperature (C) and relative humidity (%) to the dew point (C).

The network sees both inputs scaled to [-1, 1], and gives the dew point over 40. The data come from
the Magnus formula. Needs torch and onnx.
"""

from pathlib import Path

import torch
from torch import nn


def dew_point(temperature: torch.Tensor, humidity: torch.Tensor) -> torch.Tensor:
    gamma = torch.log(humidity / 100) + 17.625 * temperature / (243.04 + temperature)
    return 243.04 * gamma / (17.625 - gamma)


def main() -> None:
    torch.manual_seed(0)
    x = torch.rand(1024, 2) * 2 - 1
    y = dew_point(20 + 20 * x[:, :1], 60 + 40 * x[:, 1:]) / 40
    model = nn.Sequential(
        nn.Linear(2, 12), nn.ReLU(), nn.Linear(12, 12), nn.ReLU(), nn.Linear(12, 1)
    )
    optimizer = torch.optim.Adam(model.parameters(), lr=0.02)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, 2000)
    for _ in range(2000):
        optimizer.zero_grad()
        nn.functional.mse_loss(model(x), y).backward()
        optimizer.step()
        schedule.step()
    print(f"worst training error: {40 * (model(x) - y).abs().max().item():.2f} C")
    # The TorchScript exporter leaves no source paths in the file.
    path = Path(__file__).with_name("dew_point.onnx")
    torch.onnx.export(model.eval(), (x[:1],), path, dynamo=False)


if __name__ == "__main__":
    main()
