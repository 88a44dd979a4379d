"""Claims that are barely true are proved, and those that are barely false never are.

The worst errors are worked out here, in fractions or in closed form.
"""

import itertools
import json
import random
import unittest
from collections.abc import Iterable, Sequence
from fractions import Fraction

from harness import CommandTest

Row = Sequence[Fraction]
BARELY = "(1 - 2^-90)"


def listed(numbers: Iterable[Fraction]) -> str:
    return "[" + ", ".join(map(str, numbers)) + "]"


class Shallow:
    """One hidden layer. A row holds a neuron's weights, and then its bias."""

    def __init__(self, draw: random.Random, inputs: int, width: int) -> None:
        def number() -> Fraction:
            return Fraction(draw.choice((-1, 1)) * draw.randint(1, 9), draw.randint(1, 7))

        self.rows = [[number() for _ in range(inputs + 1)] for _ in range(width)]
        self.outer = [number() for _ in range(width)]

    def __call__(self, *x: Fraction) -> Fraction:
        sums = (sum((w * v for w, v in zip(r, x, strict=False)), r[-1]) for r in self.rows)
        return sum((c * max(z, 0) for c, z in zip(self.outer, sums, strict=True)), Fraction(0))

    def __str__(self) -> str:
        weights = ", ".join(listed(row[:-1]) for row in self.rows)
        first = f"affine([{weights}], {listed(row[-1] for row in self.rows)})"
        return f"affine([{listed(self.outer)}]) @ relu({len(self.rows)}) @ {first}"


def worst_from_parabola(net: Shallow, curvature: Fraction) -> Fraction:
    """On [-2, 2]: at a kink, at an end, or where the two slopes agree."""
    kinks = (-bias / weight for weight, bias in net.rows)
    points = sorted({Fraction(-2), Fraction(2), *(x for x in kinks if abs(x) < 2)})
    for a, b in list(itertools.pairwise(points)):
        top = (net(b) - net(a)) / (b - a) / (2 * curvature)
        points += [top] if a < top < b else []
    return max(abs(net(x) - curvature * x * x) for x in points)


def worst_from_maximum(net: Shallow) -> Fraction:
    """On [-1, 1]^2: where two of the kinks and the sides cross."""
    fixed = ((1, -1, 0), (1, 0, 1), (1, 0, -1), (0, 1, 1), (0, 1, -1))
    lines: list[Row] = [*net.rows, *([Fraction(v) for v in line] for line in fixed)]
    worst = Fraction(0)
    for (a, b, c), (d, e, f) in itertools.combinations(lines, 2):
        if a * e != b * d:
            x, y = (b * f - c * e) / (a * e - b * d), (c * d - a * f) / (a * e - b * d)
            if max(abs(x), abs(y)) <= 1:
                worst = max(worst, abs(net(x, y) - max(x, y)))
    return worst


class ClaimProofs(CommandTest):
    def expect(self, cases: Sequence[tuple[str, str]]) -> None:
        """Each case is a definition after its name, and its verdict. It calls itself SELF."""
        lines = (f"net SELF{text}\n".replace("SELF", f"f{i}") for i, (text, _) in enumerate(cases))
        self.write("f.nn", "".join(lines))
        status = int(any(verdict == "refuted" for _, verdict in cases))
        reports = json.loads(self.nnc("check", "f.nn", "--json", status=status).stdout)
        self.assertEqual(len(reports), len(cases))
        for (text, verdict), report in zip(cases, reports, strict=True):
            with self.subTest(text):
                self.assertEqual(report["verdict"], verdict, report["reason"])

    def expect_tight(self, claims: Iterable[tuple[str, object, str]], above: str = "1") -> None:
        """Each is a definition up to its bound, the worst error, and the body."""
        below = BARELY if above == "1" else f"(2 - {above})"
        self.expect(
            [
                (f"{head} within ({worst}) * {factor} = {body}", verdict)
                for head, worst, body in claims
                for factor, verdict in ((above, "proved"), (below, "refuted"))
            ]
        )

    def test_one_input_against_a_parabola(self) -> None:
        draw = random.Random(1)
        pairs = [(Shallow(draw, 1, 2 + i % 7), Fraction(i - 12 or 1, 5)) for i in range(24)]
        self.expect_tight(
            (f" approximates x => {c} * x^2 on [-2, 2]", worst_from_parabola(net, c), str(net))
            for net, c in pairs
        )

    def test_two_inputs_against_their_maximum(self) -> None:
        draw = random.Random(2)
        nets = [Shallow(draw, 2, 1 + i % 5) for i in range(20)]
        head = " approximates (x, y) => max(x, y) on [-1, 1]"
        self.expect_tight((head, worst_from_maximum(net), str(net)) for net in nets)

    def test_properties_that_are_met_with_equality(self) -> None:
        draw = random.Random(3)
        cases = []
        for i in range(12):
            net = Shallow(draw, 2, 1 + i % 5)
            head = " on [-1, 1] satisfies (x: list, y) => abs(y - max(x))"
            worst = worst_from_maximum(net)
            cases += [
                (f"{head} <= {worst} = {net}", "proved"),
                (f"{head} <= {worst} * {BARELY} = {net}", "refuted"),
                (f"{head} < {worst} = {net}", "refuted"),
            ]
        head = " on [-1, 1] satisfies (x: list, y) =>"
        cases += [
            (f"{head} all(y >= v for v in x) = maximum(6)", "proved"),
            (f"{head} x[1] < x[2] or y == x[1] = maximum(2)", "proved"),
            (f"{head} x[1] < x[2] - 2^-50 or y == x[1] = maximum(2)", "refuted"),
            (f"{head} y * y <= x[1]^2 + x[2]^2 = maximum(2)", "proved"),
            (f"{head} sin(1 / y) <= 1 = maximum(2)", "open"),
        ]
        self.expect(cases)

    def test_a_property_must_have_a_value_everywhere(self) -> None:
        head = " on [0, 2] satisfies (x: list, y) =>"
        cases = (
            ("sqrt(y - 1/3)^2 >= y - 1/3", "refuted"),
            ("y / y <= 1", "refuted"),
            ("sum(0 / (y - i) for i in 1..3) <= 1", "refuted"),
            ("sum(1 / (y + i) for i in 1..3) <= 2", "proved"),
            ("y < 1/2 or 1 / y <= 3", "proved"),
        )
        self.expect([(f"{head} {text} = relu(1)", verdict) for text, verdict in cases])

    def test_an_activation_keeps_its_irrational_constant(self) -> None:
        near, body = "rational(pi, 3000)", "= activation(x => pi * x, 1)"
        self.expect(
            [
                (
                    f" on [1, 2] satisfies (x, y) => y {order} x * ({near} {past} 2^-2000) {body}",
                    "open",
                )
                for order, past in (("<=", "-"), (">=", "+"))
            ]
            + [(f" approximates x => x * {near} on [1, 2] within 1e-6 {body}", "proved")]
        )

    def test_a_tie_with_a_rounded_constant_proves_nothing(self) -> None:
        # The code of log2 holds ln(2), and that of acos holds pi / 2.
        head = " on [1/2, 1] satisfies (x: list, y) =>"
        sides = (
            ("log2(2 * y) / 2", "ln(2 * y) / 2", "1 / ln(2)"),
            ("acos(y) + asin(y)", "1", "pi / 2"),
        )
        self.expect(
            [
                (
                    f"{head} {left} {order} {right} * (rational({c}, 600) {past} 2^-500) = relu(1)",
                    "open",
                )
                for left, right, c in sides
                for order, past in (("<=", "-"), (">=", "+"))
            ]
        )

    def test_chords_waves_and_jumps(self) -> None:
        zigzag = "abs(mod(2^40 * x + 1, 2) - 1)"
        self.expect_tight(
            [
                (" approximates x => x^2 on [-3, 3]", "9 / 4^31", "square(30, 3)"),
                (" approximates x => x^2 on [0, 1/256]", "3 / 256^2", "unit_square(6)"),
                (" approximates x => x^2 on [0, 2]", "2", "unit_square(9)"),
                (" approximates (x, y) => x * y on [-2, 2]", "1/16", "multiply(3, 2)"),
                (" approximates (x, y) => x * y on [0, 1]", "1/4", "minimum(2)"),
                (f" approximates x => {zigzag} + x on [0, 1]", "1", "sawtooth(39, 1)"),
                (" approximates x => 0 on [0, 1]", "1", "sawtooth(70, 3)"),
                (" approximates x => floor(x) on [0, 1/2]", "1/2", "eye(1)"),
                (" approximates x => if x < 1 then x else 3 on [0, 2]", "2", "relu(1)"),
                (" approximates (x: list) => x[1] on [0, 1]", "1", "maximum(6)"),
            ]
        )

    def test_smooth_targets(self) -> None:
        self.expect_tight(
            [
                (" approximates sin on [0, 1]", "1 - sin(1)", "relu(1)"),
                (" approximates exp on [0, 1]", "1 + (exp(1) - 1) * (ln(exp(1) - 1) - 1)",
                 "affine([[exp(1) - 1]], [1])"),
                (" approximates sqrt on [0, 1]", "1/4", "eye(1)"),
                (" approximates x => 1 / x on [1, 2]", "3/2 - sqrt(2)", "affine([[-1/2]], [3/2])"),
                (" approximates x => x on [-1, 2]", "2 - tanh(2)", "tanh_layer(1)"),
                (" approximates x => sin(x) + cos(x) on [0, 2^50]", "sqrt(2)", "affine([[0]])"),
                (" approximates (x: list) => sin(sum(x)) on [0, 9]", "1",
                 "affine([[0 for i in 1..9]])"),
            ],
            above="(1 + 2^-30)",
        )  # fmt: skip

    def test_what_hides_from_samples_is_found(self) -> None:
        bump = "max(0, 1 - 2^50 * abs(x - 0.3))"
        self.expect(
            [
                (f" approximates x => x + {bump} on [0, 1] within 0.9 = relu(1)", "refuted"),
                (" approximates x => sin((1 + 2^-40) * x) on [0, 2^41] within 0.1"
                 " = periodic(sin, 40, 0.1)", "refuted"),
                (" approximates (x: list) => 0 on [0, 1] within 0.01 = relu(1)"
                 " @ affine([[-2 for i in 1..16]], [1]) @ relu(16)"
                 " @ copies(affine([[1], [-1]]), 8) @ diagonal(1, [-i/9 for i in 1..8])",
                 "refuted"),
                (" approximates (x: list) => max(x) within 0 = maximum(4)", "proved"),
                (" approximates (x: list) => max(x) within 2^70 = minimum(4)", "refuted"),
                (" keeps eye(1) = clamp(1, -2^70, 2^70)", "refuted"),
                (" keeps eye(1) on [-2^70, 2^70] = clamp(1, -2^70, 2^70)", "proved"),
                (" approximates x => sin(1 / x) on [-1, 1] within 1 = affine([[0]])", "open"),
            ]
        )  # fmt: skip

    def test_a_part_counts_only_within_its_domain(self) -> None:
        body = "approx(sin, [[0, 1]], 1e-4) @ affine([[1/8 for i in 1..8]])"
        target = "(x: list) => sin(sum(x) / 8)"
        self.expect(
            [
                (f" approximates {target} on [0, 1] within 1e-4 = {body}", "proved"),
                (f" approximates {target} on [0, 1.1] within 1e-4 = {body}", "refuted"),
            ]
        )

    def test_parts_are_used_piece_by_piece(self) -> None:
        # Each step is 2 x^2 - 1. The powers of x in the whole have coefficients in the millions.
        body = "repeat(affine([[2]], [-1]) @ square(12, 2), 5)"
        target = "x => let t(v) = 2 * v^2 - 1 in t(t(t(t(t(x)))))"
        self.expect(
            [
                (f" approximates {target} on [-1, 1] within {bound} = {body}", verdict)
                for bound, verdict in (("1e-4", "proved"), ("1e-6", "refuted"))
            ]
        )

    def test_a_target_must_have_a_value_everywhere(self) -> None:
        gaps = ("(x - x) / x", "0 * ln(x)", "0 * sqrt(x - 1/7)", "0 * (x - 1/7)^-2",
                "(if x < 1/2 then 0 / x else 0)")  # fmt: skip
        self.expect(
            [
                (f"{head} approximates x => x + {gap} on {domain} within 0 = eye(1)", verdict)
                for head in ("", "(n: nat)")
                for gap in gaps
                for domain, verdict in (("[-1, 1]", "open"), ("[1/4, 1]", "proved"))
            ]
            + [
                (f" approximates x => x + 0 / (sin(x) + cos(x) + {c}) on [0, 7] within 0 = eye(1)",
                 verdict)
                for c, verdict in (("1.42", "proved"), ("1.41", "open"))
            ]
        )  # fmt: skip

    def test_a_divisor_may_hold_many_inputs(self) -> None:
        target = "(x: list) => let t = sum(v + 1 for v in x) in [v / t for v in x]"
        self.expect([(f" approximates {target} on [0, 1] within 2 = eye(1000)", "proved")])

    def test_a_target_must_have_a_value_at_every_depth_of_a_recursion(self) -> None:
        for term, verdict in (("1 / x", "open"), ("x", "proved")):
            self.write(
                "f.nn",
                f"let g(x: real, n: nat) = if n == 0 then 0 else g(x - 1, n - 1) + {term}\n"
                "net f(n: nat) approximates x => x + 0 * g(x, n) on [1, 2] within 0 = eye(1)\n",
            )
            (report,) = json.loads(self.nnc("check", "f.nn", "--json").stdout)
            self.assertEqual(report["verdict"], verdict, report["reason"])

    def test_families_by_parts(self) -> None:
        n, d = "(N: nat) requires N >= 1 approximates", "(d: nat) requires d >= 1 approximates"
        self.expect_tight(
            [
                (f"{n} x => x^2 on [0, 1]", "1 / 4^(N + 1)", "unit_square(N)"),
                (f"{n} x => N * x^2 on [-2, 2]", "N / 4^N", "scale(N) @ square(N, 2)"),
                (f"{n} x => 2^N * x + 1 on [0, 1]", "1", "repeat(2 * identity(1), N)"),
                (f"{d} (x: list) => [v^2 for v in x] on [-2, 2]", "1/64",
                 "copies(square(3, 2), d)"),
            ]
        )  # fmt: skip

    def test_families_that_fail_only_far_out_are_not_proved(self) -> None:
        n = "(N: nat) requires N >= 1"
        square = f"{n} approximates x => x^2"
        self.expect(
            [
                (f"{square} on [0, 1] within 4^-min(N, 2^40) / 4 = unit_square(N)", "proved"),
                (f"{square} on [0, 1] within 4^-max(N, 2*N - 2^40) / 4 = unit_square(N)", "open"),
                (f"{square} on [0, max(1, N / 2^40)] within 1/4 = unit_square(N)", "open"),
                (f"{n} keeps eye(1) = if N == 2^40 then relu(1) else identity(1)", "open"),
                (f"{n} keeps eye(1) = if N == 2^40 then eye(1) else identity(1)", "proved"),
                (f"{n} approximates x => pi * N * x within 0 = affine([[pi * N]])", "refuted"),
                ("(f: 1 -> 1, g: 1 -> 1) keeps f @ g = sparse_compose(f, halve_size(g))", "proved"),
                ("(f: 1 -> 1, g: 1 -> 1) keeps g @ f = sparse_compose(f, g)", "refuted"),
            ]
        )

    def expect_unless_far_out(self, claims: Iterable[str], true: str, false: str) -> None:
        """HERE in a claim is either formula. The second differs only past any sample."""
        cases = ((true, "proved"), (false, "open"))
        self.expect([(claim.replace("HERE", f"({f})"), v) for claim in claims for f, v in cases])

    def test_errors_are_summed_over_any_range(self) -> None:
        d, ones = "(d: nat) requires d >= 1 approximates", "affine([[1 for i in 1..d]])"
        claims = (
            f"{d} (x: list) => sum(v^2 for v in x) on [0, 1] within HERE / 64"
            f" = {ones} @ copies(unit_square(2), d)",
            f"{d} x => d * x^2 on [0, 1] within HERE / 64"
            " = sum(unit_square(2) @ affine([[min(i, 1)]]) for i in 1..d)",
            f"{d} (x: list) => sum(abs(v) for v in x) on [0, 1] within 0 = HERE / d"
            " * affine([[1 for i in 1..2*d]]) @ relu(2*d) @ copies(affine([[1], [-1]]), d)",
        )
        self.expect_unless_far_out(claims, "d", "min(d, 2^40)")
        # The errors of two copies do not cancel.
        self.expect(
            [
                (f"{d} (x: list) => sum(x[2*i - 1]^2 - x[2*i]^2 for i in 1..d) on [0, 1]"
                 f" within {bound} = {ones} @ copies(affine([[1, -1]]), d)"
                 " @ copies(unit_square(2), 2*d)", verdict)
                for bound, verdict in (("2 * d / 64", "proved"), ("0", "refuted"))
            ]
        )  # fmt: skip

    def test_induction(self) -> None:
        n, far = "(n: nat) approximates", "if n == 2^40 then 1/2 else 1"
        mirror = "(affine([[2, -4]]) @ relu(2) @ affine([[1], [1]], [0, -1/2]))"
        teeth = "x => HERE * abs(mod(2^n * x + 1, 2) - 1) on [0, 1] within 0"
        claims = (
            f"{n} {teeth} = repeat({mirror}, n)",
            f"(n: nat): 1 -> 1 approximates {teeth}"
            f" = if n == 0 then eye(1) else {mirror} @ SELF(n - 1)",
            f"{n} x => x + n * HERE within 0 = repeat(affine([[1]], [1]), n)",
            "(n: nat): 2^n -> 1 approximates (x: list) => HERE * max(x) within 0"
            " = if n == 0 then eye(1) else maximum(2) @ parallel(SELF(n - 1), SELF(n - 1))",
            "(n: nat, N: nat): n -> 1 requires n >= 1, N >= 1, 6*n <= 4^N"
            " approximates (x: list) => prod(x) on [-1, 1] within HERE * 6 * (n - 1) / 4^N"
            " = if n == 1 then eye(1)"
            " else multiply(N, 2) @ parallel(align([eye(1), SELF(n - 1, N)]))",
        )
        self.expect_unless_far_out(claims, "1", far)

    def test_what_an_induction_may_not_assume(self) -> None:
        far, shift = "(n: nat) requires n >= 2^40", "affine([[1]], [1])"
        self.expect(
            [
                # The step holds, but not the start.
                (f"{far} approximates x => x + n + 1 within 0 = repeat({shift}, n)", "open"),
                # Each step holds, but for those at the pole.
                (f"{far} approximates x => x within n - 1 / (n - 5) = repeat({shift}, n)", "open"),
                # Nor may a part depend on the count.
                (f"{far} approximates x => x + n * (n + 1) / 2 within 0"
                 " = repeat(affine([[1]], [n]), n)", "open"),
                # The smaller member is used outside its domain.
                ("(n: nat): 1 -> 1 approximates x => x on [0, 1] within 0 = if n == 0 then"
                 " clamp(1, 0, 2^60) else SELF(n - 1) @ affine([[2]]) / 2", "open"),
                # Its weight is rounded.
                ("(n: nat, a: real): 1 -> 1 requires a > 0 approximates x => a * x within 0"
                 " = if n == 0 then affine([[a]]) else if n < 2^40 then SELF(0, a)"
                 " else SELF(0, a / pi) + SELF(0, a - a / pi)", "open"),
            ]
        )  # fmt: skip

    def test_a_trusted_claim_is_then_proved_itself(self) -> None:
        for power, verdict in (("min(N, 2^40)", "proved"), ("max(N, 2*N - 2^40)", "open")):
            self.write(
                "f.nn",
                f"net part(N: nat) requires N >= 1 approximates x => x^2 on [-2, 2]"
                f" within 4^-{power} = square(N, 2)\n"
                f"net cube(N: nat) requires N >= 1 approximates x => x^3 on [-1, 1]"
                f" within 6 / 4^N + 4^-{power} = multiply(N, 2) @ merge(align([part(N), eye(1)]))",
            )
            reports = json.loads(self.nnc("check", "f.nn", "--json").stdout)
            self.assertEqual([report["verdict"] for report in reports], [verdict] * 2)

    def test_a_series_must_telescope(self) -> None:
        def series(ratio: str, slope: str, start: str) -> str:
            weights = f"[-2 / {ratio}^k, 4 / {ratio}^k, 1]"
            step = (
                f"affine([[2, {slope}, 0], {weights}]) @ relu(3)"
                " @ affine([[1, 0], [1, 0], [0, 1]], [0, -1/2, 0])"
            )
            return (
                f"(N: nat) requires N >= 1 approximates x => x^2 + {start} on [0, 1]"
                f" within 1 / 4^(N + 1) = affine([[0, 1]])"
                f" @ compose((let k = N + 1 - i in {step}) for i in 1..N)"
                f" @ affine([[1], [1]], [0, {start}])"
            )

        self.expect(
            [
                (series("4", "-4", "0"), "proved"),
                (series("4", "-4", "1"), "proved"),
                (series("4", "-4", "-1/8"), "refuted"),
                (series("(4 + 2^-90)", "-4", "0"), "refuted"),
                (series("4", "-4 + 2^-90", "0"), "refuted"),
            ]
        )

    def test_the_library_is_proved_as_it_is_built(self) -> None:
        for call in (
            "multiply(3, pi)",
            "product(70, 2, 1e-6)",
            "product(5, pi, 0.1, 1/sqrt(2), sqrt(2))",
            "sawtooth(100, pi)",
            "takagi([pi, -1, 1/3, sqrt(2)])",
            "periodic(cos, 60, 0.1)",
            "periodic_product(sin, 3, 3.5, 0.5)",
            "periodic_product(sin, 32, 3.5, 0.5)",
            "periodic_sum(sin, 3, -1, pi, 0.1, sqrt(2))",
        ):
            with self.subTest(call):
                (cost,) = json.loads(self.nnc("cost", "-e", call, "--json").stdout)
                self.assertEqual(cost["error"]["standing"], "proved")


if __name__ == "__main__":
    unittest.main()
