"""The pictures of `nnc plot`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from ._request import Target, count, request, spell


@dataclass(frozen=True)
class Plot:
    """A picture, which a notebook shows inline."""

    svg: str = field(repr=False)

    def _repr_svg_(self) -> str:
        return self.svg


def plot(
    target: Target,
    parameters: Mapping[str, object] | None = None,
    /,
    *,
    export: str | None = None,
    name: str | None = None,
    inputs: int | Sequence[int] | None = None,
    component: int | None = None,
    at: Iterable[float] | None = None,
    samples: int | None = None,
    layers: bool = False,
    sweep: tuple[str, Iterable[object]] | None = None,
    measure: str | None = None,
    function: str | None = None,
    **named: object,
) -> Plot:
    """Draws the function, the `layers`, or a cost over a `sweep` such as ("d", range(2, 33)).

    The options are those of the command, so `inputs` and `component` count from 1.
    """
    varied = [] if inputs is None else list(inputs) if isinstance(inputs, Iterable) else [inputs]
    if len(varied) > 2:
        raise ValueError("inputs takes one input, or two")
    amounts = {"component": count("component", component), "samples": count("samples", samples)}
    for key, index in zip(("first_input", "second_input"), varied, strict=False):
        amounts[key] = count("an input", index)
    _, svg = request(
        "plot",
        target,
        {**(parameters or {}), **named},
        {**amounts, "layers": layers},
        definition=export,
        name=name,
        at=None if at is None else ",".join(map(spell, at)),
        sweep=None if sweep is None else f"{sweep[0]}={spell(sweep[1])}",
        measure=measure,
        function=function,
    )
    return Plot(svg)
