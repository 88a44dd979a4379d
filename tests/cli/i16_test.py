"""--precision i16 through the commands, and on Arm under QEMU."""

import json
import math
import random
import re
import shutil
import unittest

from harness import CommandTest

INPUTS, HIDDEN = 40, 128
I16 = "--precision", "i16"
DRAW = random.Random(1)
FIRST = [[DRAW.randint(-99, 99) / 512 for _ in range(INPUTS)] for _ in range(HIDDEN)]
SECOND = [[DRAW.randint(-99, 99) / 512 for _ in range(HIDDEN)] for _ in range(2)]
POINTS = [[DRAW.randint(-512, 512) / 512 for _ in range(INPUTS)] for _ in range(19)]
TAIL = f"affine({SECOND}) @ relu({HIDDEN}) @ affine({FIRST}, {[0.125] * HIDDEN})"

# With no libc. It writes the outputs of a batch, and then those of its first row alone.
WRITER = """
#include "f.h"
static const float x[][NN_F_INPUTS] = $POINTS;
enum { ROWS = sizeof x / sizeof *x };
static float y[ROWS + 1][NN_F_OUTPUTS];
static void call(long number, long a, const void *b, long c) {
    register long r0 __asm__(R "0") = a, r1 __asm__(R "1") = (long)b, r2 __asm__(R "2") = c;
    register long which __asm__(WHICH) = number;
    __asm__ volatile("svc 0" : "+r"(r0) : "r"(r1), "r"(r2), "r"(which) : "memory");
}
void _start(void) {
    static char text[sizeof y * 2];
    int failed = nn_f_batch(ROWS, x[0], y[0]) | nn_f(x[0], y[ROWS]);
    for (unsigned i = 0; i < sizeof text; i++)
        text[i] = "0123456789abcdef"[((unsigned char *)y)[i / 2] >> (i % 2 ? 0 : 4) & 15];
    call(WRITE, 1, text, sizeof text);
    call(EXIT, failed, 0, 0);
}
"""
ON_AARCH64 = '-DR="x" -DWHICH="x8" -DWRITE=64 -DEXIT=93'
ON_ARM = '-DR="r" -DWHICH="r7" -DWRITE=4 -DEXIT=1 -mthumb'


def exact(x: list[float]) -> list[float]:
    hidden = [max(sum(map(float.__mul__, row, x)) + 0.125, 0) for row in FIRST]
    return [sum(w * h for w, h in zip(row, hidden, strict=True)) for row in SECOND]


class I16Test(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        self.write("f.nn", f"export net f on [-1, 1] = {TAIL}\n")

    def assert_close(self, found: list[float], points: list[list[float]]) -> None:
        expected = [y for x in points for y in exact(x)]
        error = max(abs(a - b) for a, b in zip(found, expected, strict=True))
        self.assertTrue(1e-5 < error / max(map(abs, expected)) < 1e-3, error)

    def run_on(
        self, points: list[list[float]], *target: str, precision: str = "i16"
    ) -> list[float]:
        text = "".join(",".join(map(repr, x)) + "\n" for x in points)
        printed = self.nnc("run", *target, "-", "--precision", precision, input=text).stdout
        return list(map(float, re.split("[,\n]", printed.strip())))

    def test_it_is_built_only_when_asked_for(self) -> None:
        self.assertNotIn("i16", self.nnc("build", "f.nn", "--tolerance", "9", "-o", "f.o").stderr)
        report = self.nnc("build", "f.nn", *I16, "-o", "f.o").stderr
        self.assertRegex(report, r"layers +1 in i16, .*; in f32, 1 too narrow to gain\n")
        self.assertIn("past the tolerance", report)
        self.write(
            "main.c",
            '#include "f.h"\n#include <stdio.h>\nint main(void) { puts(nn_f_info.arithmetic); }',
        )
        self.call("cc", "main.c", "f.o")
        self.assertEqual(self.call("./a.out").stdout, "i16\n")
        report = self.nnc("build", "-e", "affine([[2]])", *I16, "-o", "f.o").stderr
        self.assertRegex(report, r"arithmetic +f32 \(no layer gains from i16\)")

    def test_run_bench_and_verify(self) -> None:
        self.assert_close(self.run_on(POINTS, "f.nn"), POINTS)
        for command in ["bench", "verify"]:
            printed = self.nnc(command, "f.nn", *I16, "--json").stdout
            self.assertEqual(json.loads(printed)[0]["arithmetic"], "i16")

    def test_inputs_of_any_scale_and_offset(self) -> None:
        scales = [2.0 ** (j % 30 - 15) for j in range(INPUTS)]
        offsets = [1000 * scale * (j % 3 - 1) for j, scale in enumerate(scales)]
        sides = [[m - s, m + s] for m, s in zip(offsets, scales, strict=True)]
        first = [[w / s for w, s in zip(row, scales, strict=True)] for row in FIRST]
        biases = [0.125 - sum(map(float.__mul__, row, offsets)) for row in first]
        rows = ", ".join("[" + ", ".join(f"{w:.60g}" for w in row) + "]" for row in first)
        self.write(
            "g.nn", f"export net g = affine({SECOND}) @ relu({HIDDEN}) @ affine([{rows}], {biases})"
        )
        points = [[m + s * v for m, s, v in zip(offsets, scales, x, strict=True)] for x in POINTS]
        self.assert_close(self.run_on(points, "g.nn", "--domain", str(sides)), POINTS)

    def test_activations_between_layers(self) -> None:
        square = [[DRAW.randint(-99, 99) / 512 for _ in range(HIDDEN)] for _ in range(HIDDEN)]
        layers = f"let a = affine({FIRST})\nlet b = affine({square})\nlet c = affine({SECOND})\n"
        for middle in [
            f"b @ tanh_layer({HIDDEN})",
            f"(b @ elu({HIDDEN}) + gelu({HIDDEN}))",
            f"b @ activation(x => sqrt(x + 1.1), {HIDDEN})",
        ]:
            self.write("g.nn", f"{layers}export net g = c @ relu({HIDDEN}) @ {middle} @ a")
            found = self.run_on(POINTS * 3, "g.nn")
            expected = self.run_on(POINTS * 3, "g.nn", precision="f64")
            for y, value in zip(found, expected, strict=True):
                self.assertTrue(math.isnan(y) if math.isnan(value) else abs(y - value) < 2e-3)
        self.assertTrue(0 < sum(map(math.isnan, expected)) < len(expected))

    def test_a_margin_that_f32_keeps_is_not_proved_for_i16(self) -> None:
        (y, _), names = exact(POINTS[0]), [*(f"X_{j}" for j in range(INPUTS)), "Y_0", "Y_1"]
        lines = [f"(declare-const {name} Real)" for name in names]
        for j, x in enumerate(POINTS[0]):
            lines += [f"(assert (>= X_{j} {x:.9f}))", f"(assert (<= X_{j} {x:.9f}))"]
        for margin, carries in [(3e-4, {"f32"}), (0.1, {"f32", "i16"})]:
            self.write("p.vnnlib", "\n".join([*lines, f"(assert (>= Y_0 {y + margin:.9f}))"]))
            for precision in ["f32", "i16"]:
                words = "verify", "f.nn", "p.vnnlib", "--json", "--precision", precision
                answer = json.loads(self.nnc(*words).stdout)[0]
                self.assertEqual(answer["result"], "unsat")
                self.assertEqual(answer["compiled"], precision in carries)

    def test_a_jacobian_is_in_f32(self) -> None:
        at = "run", "f.nn", "--jacobian", "--at", ",".join(map(repr, POINTS[0])), "--precision"
        self.assertEqual(self.nnc(*at, "i16").stdout, self.nnc(*at, "f32").stdout)

    def test_arm(self) -> None:
        self.write("main.c", WRITER.replace("$POINTS", str(POINTS).translate({91: 123, 93: 125})))
        arm = f"arm-none-eabi-gcc {ON_ARM}"
        for target, instruction, compiler, emulator in [
            ("aarch64-none-elf", "smlal", f"aarch64-linux-gnu-gcc {ON_AARCH64}", "qemu-aarch64"),
            (
                "thumbv7em-none-eabihf",
                "smlad",
                f"{arm} -mcpu=cortex-m4 -mfloat-abi=hard",
                "qemu-arm",
            ),
            ("thumbv7m-none-eabi", "mla", f"{arm} -mcpu=cortex-m3", "qemu-arm"),
        ]:
            if not (shutil.which(compiler.split()[0]) and shutil.which(emulator)):
                self.skipTest(f"it needs {compiler.split()[0]} and {emulator}")
            for output in ["f.s", "f.o"]:
                self.nnc("build", "f.nn", *I16, "--io", "f32", "--target", target, "-o", output)
            self.assertIn(f"\t{instruction}\t", self.read("f.s"))
            flags = "-O1 -static -ffreestanding -nostdlib main.c f.o -lgcc"
            self.call(*f"{compiler} {flags}".split())
            found = memoryview(bytes.fromhex(self.call(emulator, "a.out").stdout)).cast("f")
            self.assert_close(list(found), [*POINTS, POINTS[0]])


if __name__ == "__main__":
    unittest.main()
