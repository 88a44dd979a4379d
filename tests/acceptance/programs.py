"""Seeded random .nn programs, each with its layers and its function worked out here."""

import functools
import random
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

Vector = list[Fraction]
NUMBERS = ("0", "0", "1", "1", "-1", "2", "-2", "1/2", "-1/2", "1/3", "0.1", "-0.75", "5/7")
PRELUDE = """
net tent: 1 -> 1 = affine([[2, -4, 2]]) @ relu(3) @ affine([[1], [1], [1]], [0, -1/2, -1])
net shifted(d: nat, by: real): d -> d
  requires d >= 1
  = relu(d) @ affine([[if i == j then 1 else 0 for j in 1..d] for i in 1..d], [by for i in 1..d])
"""


@dataclass
class Net:
    text: str
    layers: list[int]
    function: Callable[[Vector], Vector]

    @property
    def params(self) -> int:
        return sum((a + 1) * b for a, b in zip(self.layers, self.layers[1:], strict=False))


def relu(x: Vector) -> Vector:
    return [max(value, Fraction(0)) for value in x]


def compose(f: Net, g: Net, text: str = "") -> Net:
    text = text or f"({f.text} @ {g.text})"
    return Net(text, g.layers[:-1] + f.layers[1:], lambda x: f.function(g.function(x)))


def parallel(f: Net, g: Net, text: str = "") -> Net:
    cut = f.layers[0]
    return Net(
        text or f"parallel({f.text}, {g.text})",
        [a + b for a, b in zip(f.layers, g.layers, strict=True)],
        lambda x: f.function(x[:cut]) + g.function(x[cut:]),
    )


def scaled(f: Net, factor: Fraction, text: str) -> Net:
    return Net(text, f.layers, lambda x: [factor * value for value in f.function(x)])


def many(join: Callable[[Net, Net, str], Net], parts: list[Net], text: str) -> Net:
    return functools.reduce(lambda f, g: join(f, g, text), parts)


TENT = Net("tent", [1, 3, 1], lambda x: relu([1 - abs(2 * x[0] - 1)]))


class Programs:
    """Each form takes a shape and gives a network of it, or None if it has no such network."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.definitions: list[str] = []

    def source(self, exports: dict[str, Net]) -> str:
        lines = [f"export net {name} on [-2, 2] = {net.text}" for name, net in exports.items()]
        return "\n".join([*lines, PRELUDE, *self.definitions, ""])

    def network(self, inputs: int, outputs: int, depth: int, nesting: int) -> Net:
        forms = [self.composed, self.side_by_side, self.merged, self.added, self.multiplied]
        forms += [self.repeated, self.copied, self.extended, self.generated, self.hats, self.named]
        while nesting > 0:
            if net := self.random.choice(forms)(inputs, outputs, depth, nesting - 1):
                return net
        return self.plain(inputs, outputs, depth)

    def affine(self, inputs: int, outputs: int) -> Net:
        *weights, bias = (self.random.choices(NUMBERS, k=n) for n in [inputs] * outputs + [outputs])
        rows = [[Fraction(n) for n in (*row, b)] for row, b in zip(weights, bias, strict=True)]
        return Net(
            f"affine({weights}, {bias})".replace("'", ""),
            [inputs, outputs],
            lambda x: [sum(map(Fraction.__mul__, x, row), row[-1]) for row in rows],
        )

    def plain(self, inputs: int, outputs: int, depth: int) -> Net:
        if depth == 1:
            return self.affine(inputs, outputs)
        width = self.random.choice([1, 1, 2, 3, 4, 9, 17])
        bend = Net(f"relu({width})", [width] * 3, relu)
        if self.random.random() < 0.2:
            bend = Net(f"identity({width})", [width, 2 * width, width], list)
        first = compose(bend, self.affine(inputs, width))
        return compose(self.plain(width, outputs, depth - 1), first)

    def composed(self, inputs: int, outputs: int, depth: int, nesting: int) -> Net:
        middle, first = self.random.randint(1, 4), self.random.randint(1, depth)
        g = self.network(inputs, middle, first, nesting)
        return compose(self.network(middle, outputs, depth + 1 - first, nesting), g)

    def side_by_side(self, inputs: int, outputs: int, depth: int, nesting: int) -> Net | None:
        if min(inputs, outputs) < 2:
            return None
        i, o = self.random.randrange(1, inputs), self.random.randrange(1, outputs)
        f = self.network(i, o, depth, nesting)
        return parallel(f, self.network(inputs - i, outputs - o, depth, nesting))

    def merged(self, inputs: int, outputs: int, depth: int, nesting: int) -> Net | None:
        if outputs < 2:
            return None
        cut = self.random.randrange(1, outputs)
        f, g = (self.network(inputs, o, depth, nesting) for o in (cut, outputs - cut))
        both = parallel(f, g)
        layers = [inputs, *both.layers[1:]]
        return Net(f"merge({f.text}, {g.text})", layers, lambda x: both.function(x + x))

    def added(self, inputs: int, outputs: int, depth: int, nesting: int) -> Net:
        f, g = (self.network(inputs, outputs, depth, nesting) for _ in range(2))
        sign, operation = self.random.choice([("+", Fraction.__add__), ("-", Fraction.__sub__)])
        return Net(
            f"({f.text} {sign} {g.text})",
            [inputs, *parallel(f, g).layers[1:-1], outputs],
            lambda x: list(map(operation, f.function(x), g.function(x))),
        )

    def multiplied(self, inputs: int, outputs: int, depth: int, nesting: int) -> Net:
        f = self.network(inputs, outputs, depth, nesting)
        forms = {"(-{})": -1, "(0.3 * {})": "0.3", "({} / 3)": "1/3", "damp({})": 0.5**depth}
        form = self.random.choice(list(forms))
        return scaled(f, Fraction(forms[form]), form.format(f.text))

    def around(self, core: Net, inputs: int, outputs: int) -> Net:
        first = compose(core, self.affine(inputs, core.layers[0]))
        return compose(self.affine(core.layers[-1], outputs), first)

    def repeated(self, inputs: int, outputs: int, depth: int, nesting: int) -> Net | None:
        count, width = self.random.randint(2, 5), self.random.randint(1, 3)
        if (depth - 1) % count:
            return None
        f = self.network(width, width, (depth - 1) // count + 1, nesting)
        return self.around(
            many(compose, [f] * count, f"repeat({f.text}, {count})"), inputs, outputs
        )

    def copied(self, inputs: int, outputs: int, depth: int, nesting: int) -> Net:
        count = self.random.choice([2, 3, 9])
        f = self.network(self.random.randint(1, 2), self.random.randint(1, 2), depth, nesting)
        return self.around(
            many(parallel, [f] * count, f"copies({f.text}, {count})"), inputs, outputs
        )

    def extended(self, inputs: int, outputs: int, depth: int, nesting: int) -> Net:
        own = self.random.randint(1, depth)
        f = self.network(inputs, outputs, own, nesting)
        layers = [*f.layers[:-1], *[2 * outputs] * (depth - own), outputs]
        return Net(f"extend({f.text}, {depth})", layers, f.function)

    def generated(self, inputs: int, outputs: int, depth: int, _: int) -> Net | None:
        if depth < 3:
            return None
        width = self.random.randint(1, 3)

        def step(i: int) -> Net:
            shift = Fraction(1, i)
            return Net("", [width] * 3, lambda x: [-v for v in relu([v + shift for v in x])])

        text = f"compose(-shifted({width}, 1 / i) for i in 1..{depth - 1})"
        return self.around(many(compose, [step(i) for i in range(1, depth)], text), inputs, outputs)

    def hats(self, inputs: int, outputs: int, depth: int, _: int) -> Net | None:
        if depth < 3:
            return None
        core = many(compose, [TENT] * (depth - 1), f"repeat(tent, {depth - 1})")
        return self.around(core, inputs, outputs)

    def named(self, inputs: int, outputs: int, depth: int, nesting: int) -> Net:
        f = self.network(inputs, outputs, depth, nesting)
        name = f"part{len(self.definitions)}"
        self.definitions.append(
            f"net {name}(c: real = 1): {inputs} -> {outputs}\n"
            f"  ensures depth == {depth}, params == {f.params}\n"
            f"  = let f = {f.text} in c * f"
        )
        return scaled(f, Fraction(-3, 2), f"{name}(c = -1.5)")
