"""Small models of the kinds that people deploy, written to ONNX by their own exporters."""

import os
from collections.abc import Callable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from skl2onnx import to_onnx
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, PolynomialFeatures, RobustScaler, StandardScaler
from torch import Tensor, nn
from torch.distributions import Categorical, Normal

Shapes = list[tuple[int, ...]]  # of the inputs, with 0 for the batch


class Composed(nn.Module):
    """A function of some modules and then of the inputs."""

    def __init__(self, function: Callable[..., Any], *parts: nn.Module) -> None:
        super().__init__()
        self.function, self.parts = function, nn.ModuleList(parts)

    def forward(self, *inputs: Tensor) -> Any:
        return self.function(*self.parts, *inputs)


def mlp(activation: Callable[[], nn.Module], *widths: int) -> nn.Sequential:
    layers = nn.Sequential(nn.Linear(widths[0], widths[1]))
    for before, after in pairwise(widths[1:]):
        layers.extend([activation(), nn.Linear(before, after)])
    return layers


def ppo_continuous(actor: nn.Module, critic: nn.Module, x: Tensor) -> tuple[Tensor, ...]:
    mean = actor(x)
    actions = Normal(mean, torch.ones_like(mean) * torch.full((6,), -0.5).exp(), False)
    return actions.mean, critic(x), actions.log_prob(actions.mean).sum(dim=1)


def ppo_discrete(actor: nn.Module, critic: nn.Module, x: Tensor) -> tuple[Tensor, ...]:
    actions = Categorical(logits=actor(x), validate_args=False)
    best = actions.probs.argmax(dim=1)
    return best, critic(x), actions.log_prob(best)


def sac(actor: nn.Module, x: Tensor) -> Tensor:
    mean, spread = actor(x).chunk(2, dim=1)
    return Normal(mean, torch.ones_like(mean) * spread.clamp(-20, 2).exp(), False).mean.tanh()


def residual(first: nn.Module, blocks: nn.ModuleList, last: nn.Module, x: Tensor) -> Any:
    x = first(x)
    for block in blocks:
        x = x + block(x)
    return last(x)


def residual_mlp(norm: type[nn.Module], activation: type[nn.Module]) -> nn.Module:
    blocks = [nn.Sequential(norm(64), mlp(activation, 64, 128, 64)) for _ in range(3)]
    return Composed(residual, nn.Linear(16, 64), nn.ModuleList(blocks), nn.Linear(64, 4))


def pinn(frequencies: nn.Module, body: nn.Module, x: Tensor) -> Any:
    """Fourier features, and boundary conditions that hold by construction."""
    angles = 2 * torch.pi * frequencies(x)
    inner = body(torch.cat([angles.sin(), angles.cos()], dim=1))
    return -(torch.pi * x[:, :1]).sin() + x[:, 1:] * (1 - x[:, :1] ** 2) * inner


def assign(body: nn.Module, x: Tensor) -> Tensor:
    y: Tensor = body(x).clone()
    y[:, 1] = y[:, 0] * x[:, 2]
    y[:, 2:4] = x[:, :2].exp()
    return torch.where(y > 0, y, 0.1 * y).cumsum(dim=1)


def lenet() -> nn.Module:
    return nn.Sequential(
        *(nn.Conv2d(1, 6, 5, padding=2), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(6, 16, 5), nn.ReLU(), nn.AvgPool2d(2)),
        *(nn.Flatten(), mlp(nn.ReLU, 400, 120, 84, 10), nn.LogSoftmax(dim=1)),
    )


def separable() -> nn.Module:
    return nn.Sequential(
        *(nn.Conv1d(3, 8, 5, stride=2, padding=2, padding_mode="reflect"), nn.BatchNorm1d(8)),
        *(nn.Hardswish(), nn.Conv1d(8, 8, 3, dilation=2, groups=8), nn.GroupNorm(2, 8)),
        *(nn.Conv1d(8, 4, 1), nn.ConvTranspose1d(4, 4, 2, 2), nn.Upsample(scale_factor=2)),
        *(nn.AdaptiveAvgPool1d(1), nn.Flatten()),
    )


def torch_zoo() -> dict[str, tuple[nn.Module, Shapes]]:
    def sine() -> nn.Module:
        return Composed(lambda x: (30 * x).sin())

    others = [nn.SELU(), nn.CELU(0.5), nn.GELU("tanh"), nn.Mish(), nn.Softplus(2), nn.Softsign()]
    others += [nn.LogSigmoid(), nn.Tanhshrink(), nn.Softshrink(0.1), nn.Hardshrink(0.1)]
    state = (1, 0, 32)
    return {
        "ppo_continuous": (
            Composed(ppo_continuous, mlp(nn.Tanh, 17, 64, 64, 6), mlp(nn.Tanh, 17, 64, 64, 1)),
            [(0, 17)],
        ),
        "ppo_discrete": (
            Composed(ppo_discrete, mlp(nn.Tanh, 8, 64, 64, 4), mlp(nn.Tanh, 8, 64, 64, 1)),
            [(0, 8)],
        ),
        "sac": (Composed(sac, mlp(nn.ReLU, 17, 256, 256, 12)), [(0, 17)]),
        "dqn": (
            Composed(lambda q, x: q(x).argmax(dim=1).reshape(-1), mlp(nn.ReLU, 8, 64, 64, 4)),
            [(0, 8)],
        ),
        "locomotion": (mlp(nn.ELU, 48, 256, 128, 12), [(0, 48)]),
        "residual_gelu": (residual_mlp(nn.LayerNorm, nn.GELU), [(0, 16)]),
        "residual_silu": (residual_mlp(nn.RMSNorm, nn.SiLU), [(0, 16)]),
        "pinn": (Composed(pinn, nn.Linear(2, 16), mlp(nn.Tanh, 32, 32, 32, 32, 1)), [(0, 2)]),
        "siren": (mlp(sine, 2, 64, 64, 3), [(0, 2)]),
        "activations": (mlp(others.pop, *[8] * (len(others) + 2)), [(0, 8)]),
        "assignments": (Composed(assign, nn.Linear(3, 5)), [(0, 3)]),
        "lenet": (lenet(), [(0, 1, 28, 28)]),
        "separable": (separable(), [(0, 3, 32)]),
        "attention": (nn.TransformerEncoderLayer(16, 2, 32, batch_first=True), [(0, 4, 16)]),
        "gru_cell": (nn.GRUCell(12, 32), [(0, 12), (0, 32)]),
        "lstm_cell": (
            Composed(lambda cell, x, h, c: cell(x, (h, c)), nn.LSTMCell(12, 32)),
            [(0, 12), (0, 32), (0, 32)],
        ),
        "lstm": (
            Composed(lambda lstm, x, h, c: lstm(x, (h, c)), nn.LSTM(12, 32)),
            [(1, 0, 12), state, state],
        ),
        "gru_sequence": (
            Composed(
                lambda gru, head, x: head(gru(x)[0][:, -1]),
                nn.GRU(4, 16, 2, batch_first=True, bidirectional=True),
                nn.Linear(32, 2),
            ),
            [(0, 10, 4)],
        ),
        "rnn": (nn.RNN(4, 16, batch_first=True), [(0, 5, 4)]),
    }


def torch_exports(folder: Path) -> Iterator[Path]:
    for name, (model, shapes) in torch_zoo().items():
        inputs = tuple(torch.randn([length or 2 for length in shape]) for shape in shapes)
        single = tuple(torch.randn([length or 1 for length in shape]) for shape in shapes)
        names = [f"x{i}" for i in range(len(shapes))]
        axes = {n: {shape.index(0): "batch"} for n, shape in zip(names, shapes, strict=True)}
        whole = Composed(lambda inner, *x: inner(*x), model).eval()
        dynamic = {"inputs": tuple(axes.values())}
        styles: list[tuple[str, tuple[Tensor, ...], dict[str, Any]]] = [
            ("script", inputs, {"dynamo": False, "dynamic_axes": axes}),
            ("dynamo", single, {"dynamo": True, "external_data": False}),
            (
                "dynamo_open",
                inputs,
                {"dynamo": True, "external_data": False, "dynamic_shapes": dynamic},
            ),
        ]
        for style, example, options in styles:
            if (name, style) == ("residual_silu", "script"):
                continue  # that exporter has no RMSNorm
            path = folder / f"torch_{name}_{style}.onnx"
            torch.onnx.export(whole, example, path, input_names=names, verbose=False, **options)
            yield path


def keras_exports(folder: Path) -> Iterator[Path]:
    os.environ["KERAS_BACKEND"] = "torch"
    import keras
    from keras import layers

    activations = ["elu", "selu", "gelu", "silu", "softplus", "mish", "hard_silu", "softmax"]
    pooled = [layers.Conv2D(4, 3, padding="same", activation="relu"), layers.MaxPooling2D()]
    pooled += [layers.SeparableConv2D(8, 3, strides=2), layers.BatchNormalization()]
    for name, shape, stack in [
        ("activations", (8,), [layers.Dense(16, activation) for activation in activations]),
        ("convolutional", (12, 12, 1), [*pooled, layers.GlobalAveragePooling2D()]),
        ("lstm", (5, 3), [layers.LSTM(8), layers.Dense(1)]),
        ("gru", (5, 3), [layers.GRU(8), layers.Dense(1)]),
    ]:
        model = keras.Sequential([keras.Input(shape), *stack])
        model(np.zeros((1, *shape), np.float32))
        model.export(str(folder / f"keras_{name}.onnx"), format="onnx", verbose=False)
        yield folder / f"keras_{name}.onnx"


def sklearn_exports(folder: Path) -> Iterator[Path]:
    points = np.random.default_rng(0).normal(size=(80, 5)).astype(np.float32)
    values, classes = points[:, 0] * points[:, 1], np.digitize(points[:, 0], [-0.5, 0.5])
    for name, steps, targets in [
        ("polynomial", [PolynomialFeatures(3), Ridge()], values),
        ("imputed", [SimpleImputer(), RobustScaler(), MLPRegressor(max_iter=20)], values),
        ("labels", [StandardScaler(), MLPClassifier(max_iter=20)], classes * 10),
        ("logistic", [Normalizer(), LogisticRegression()], classes),
        ("against_rest", [OneVsRestClassifier(LogisticRegression())], classes),
    ]:
        path = folder / f"sklearn_{name}.onnx"
        onnx.save(to_onnx(make_pipeline(*steps).fit(points, targets), points[:1]), path)
        yield path
