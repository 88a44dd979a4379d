"""A C program that holds networks to their headers on any target.

It needs no libc. It compares each entry point with exact values, within the proved rounding bound,
and measures the stack that the calls take. `check` gives 0, or the failed case's number, counted
from 1, times 8 plus a reason.
"""

import random
import subprocess
from functools import cache
from pathlib import Path

from harness import NNC, CommandTest

NETWORKS = Path(__file__).with_name("networks.nn")
ROWS = 37

# A name, and its network, inputs and options.
CASES = {
    "dense": ("dense", 21, "--io f32 --precision f32"),
    "smooth": ("smooth", 3, "--precision f64"),
    "fixed": ("fixed", 3, "--precision 120"),
    "single": ("smooth", 3, "--io f32 --precision f32"),
    "curves": ("curves", 2, "--precision f64"),
    "integers": ("wide", 35, "--precision i16"),
    "large": ("large", 4, "--precision f64"),
}

PREAMBLE = """
enum { WRONG_POINT = 1, WRONG_BATCH, WRONG_BATCH_WITH, NOT_NAN, PAST_STACK, PAST_WORK, LOOSE };
enum { ROOM = 100000, PAINT = 0xA7 };
static volatile uintptr_t room_start;

__attribute__((noinline)) static void paint_stack(void) {
    volatile unsigned char room[ROOM];
    for (int i = 0; i < ROOM; i++) room[i] = PAINT;
    room_start = (uintptr_t)room;
}

__attribute__((always_inline)) static inline int stack_used(void) {
    int clean = 0;
    while (clean < ROOM && ((volatile unsigned char *)room_start)[clean] == PAINT) clean++;
    return ROOM - clean;
}

/* An ulp covers the output's last rounding, and that of the exact value to a double. */
static int is_near(double y, double exact, double bound, size_t bytes) {
    bound += (exact < 0 ? -exact : exact) * (bytes == 4 ? 0x1p-23 : 0x1p-52);
    return y - exact <= bound && exact - y <= bound;
}
"""

CASE = """
#include "@.h"
static const $T x_@[ROWS][NN_%_INPUTS] = $X;
static const double exact_@[ROWS][NN_%_OUTPUTS] = $Y;
static $T y_@[ROWS][NN_%_OUTPUTS];

static int take_@(int rows) {
    int right = 1;
    for (int i = 0; i < rows; i++)
        for (int j = 0; j < NN_%_OUTPUTS; j++) {
            right &= is_near(y_@[i][j], exact_@[i][j], nn_@_info.rounding_bound, sizeof($T));
            y_@[i][j] = 1e9;
        }
    return right;
}

__attribute__((noinline)) static int check_@(void) {
    static volatile unsigned char work[1 + NN_%_WORK_BYTES + 1];
    static const $T bad[NN_%_INPUTS] = {__builtin_inf()};
    if (!(NN_%_ROUNDING_BOUND < $LOOSE)) return LOOSE;
    if (nn_@_info.point(x_@, y_@) || !take_@(1)) return WRONG_POINT;
    if (nn_@(bad, y_@[0]) || y_@[0][0] == y_@[0][0]) return NOT_NAN;
    work[0] = work[sizeof work - 1] = PAINT;
    nn_@_batch_with(ROWS, x_@[0], y_@[0], (void *)(work + 1));
    if (work[0] != PAINT || work[sizeof work - 1] != PAINT) return PAST_WORK;
    if (!take_@(ROWS)) return WRONG_BATCH_WITH;
    paint_stack();
    int failed = nn_@(x_@[0], y_@[0]) | nn_@_batch(ROWS, x_@[0], y_@[0]), used = stack_used();
    if (failed || !take_@(ROWS)) return WRONG_BATCH;
    return used > 0 && used <= NN_%_STACK_BYTES ? 0 : PAST_STACK;
}
"""

CHECK = """
int check(void) {
    static int (*const cases[])(void) = {$CASES};
    for (unsigned i = 0; i < sizeof cases / sizeof *cases; i++) {
        int reason = cases[i]();
        if (reason) return 8 * (i + 1) + reason;
    }
    return 0;
}
"""

MAIN = "int main(void) { return check(); }\n"

Rows = list[list[float]]


@cache
def samples(network: str, inputs: int) -> tuple[Rows, Rows]:
    """Points that a float holds, and the network's exact values there."""
    draw = random.Random(1)
    points = [[draw.randint(-2048, 2048) / 1024 for _ in range(inputs)] for _ in range(ROWS)]
    exact = subprocess.check_output(
        [NNC, "run", f"{NETWORKS}:{network}", "--exact", "-"],
        input="".join(",".join(map(repr, point)) + "\n" for point in points),
        text=True,
    )
    return points, [list(map(float, line.split(","))) for line in exact.splitlines()]


def initializer(rows: Rows) -> str:
    return "{" + ",\n".join("{" + ",".join(map(float.hex, row)) + "}" for row in rows) + "}"


class CrossTest(CommandTest):
    def build(self, name: str, target: str, extension: str = ".o") -> str:
        """`target` is a triple, and may go on with other options."""
        network, _, options = CASES[name]
        flags = f"--name {name} -o {name}{extension} {options} --target {target}"
        self.nnc("build", f"{NETWORKS}:{network}", *flags.split())
        return name + extension

    def program(self, target: str, start: str = MAIN, names: str = " ".join(CASES)) -> list[str]:
        """Writes main.c and the objects, and gives their names."""
        source = f"#include <stddef.h>\n#include <stdint.h>\n#define ROWS {ROWS}\n{PREAMBLE}"
        for name in names.split():
            network, inputs, options = CASES[name]
            points, exact = samples(network, inputs)
            case = CASE.replace("@", name).replace("%", name.upper())
            case = case.replace("$T", "float" if "--io f32" in options else "double")
            loose = "0.05" if "i16" in options else "1e-3" if "--io f32" in options else "1e-9"
            source += (
                case.replace("$LOOSE", loose)
                .replace("$X", initializer(points))
                .replace("$Y", initializer(exact))
            )
        source += CHECK.replace("$CASES", ", ".join(f"check_{name}" for name in names.split()))
        self.write("main.c", source + start)
        return ["main.c", *(self.build(name, target) for name in names.split())]

    def tool(self, command: str, *files: str) -> str:
        return self.call(*command.split(), *files).stdout
