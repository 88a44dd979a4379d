"""Objects among a program's other parts: their names, notes, instructions and stack."""

import platform
import shutil
import unittest

from harness import CommandTest

# Its scratch memory comes from malloc.
WIDE = "affine([[1/(i+j) for i in 1..2000] for j in 1..20])"
DOUBLE = "-e", "affine([[2]])"

TWO_LIBRARIES = """
#include <dlfcn.h>
#include <stdio.h>
#include "first.h"
int main(void) {
    const struct nn_info *info = dlsym(dlopen("./second.so", RTLD_LAZY), "nn_net_info");
    static char work[1 << 16];
    double x = 1, y[4];
    nn_net(&x, y), info->point(&x, y + 1), info->batch(1, &x, y + 2);
    info->batch_with(1, &x, y + 3, work);
    printf("%g %g %g %g", y[0], y[1], y[2], y[3]);
}
"""

# With no libc, whose own objects may lack the notes.
THROUGH_INFO = """
#include "net.h"
void _start(void) {
    static char work[NN_NET_WORK_BYTES];
    const struct nn_info *volatile info = &nn_net_info;
    double x = 1, y[3];
    info->point(&x, y), info->batch(1, &x, y + 1), info->batch_with(1, &x, y + 2, work);
    register long status __asm__("x0") = y[0] + y[1] + y[2];
    __asm__ volatile("mov x8, 93; svc 0" : : "r"(status));
}
"""

# Every call is its thread's first, and the threads stay, so that each needs an arena of its own.
# Taking malloc's address in a program that is not position-independent makes its binding lazy.
FIRST_CALLS = """
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include "net.h"
enum { THREADS = 12, BYTES = 1 << 17, PAINT = 0xA7 };
static _Alignas(4096) unsigned char stacks[THREADS][BYTES];
static double x[64][NN_NET_INPUTS], y[64][NN_NET_OUTPUTS];
static long most;
static sem_t done;
void *(*volatile allocate)(size_t), (*volatile release)(void *);
static void *call(void *stack) {
    unsigned char *top = __builtin_frame_address(0), *at = stack;
    nn_net_batch(64, x[0], y[0]);
    while (*at == PAINT) at++;
    if (top - at > most) most = top - at;
    sem_post(&done);
    pause();
    return NULL;
}
int main(void) {
    allocate = malloc, release = free;
    memset(stacks, PAINT, sizeof stacks);
    sem_init(&done, 0, 0);
    for (int i = 0; i < THREADS; i++) {
        pthread_t thread;
        pthread_attr_t attributes;
        pthread_attr_init(&attributes);
        pthread_attr_setstack(&attributes, stacks[i], BYTES);
        if (pthread_create(&thread, &attributes, call, stacks[i])) return 1;
        sem_wait(&done);
    }
    printf("%ld %d", most, NN_NET_STACK_BYTES);
}
"""


class ObjectsTest(CommandTest):
    def need(self, *tools: str) -> None:
        if not all(map(shutil.which, tools)):
            self.skipTest(f"it needs {' and '.join(tools)}")

    def test_two_libraries_may_share_a_name(self) -> None:
        self.nnc("build", *DOUBLE, "-o", "first.so")
        self.nnc("build", "-e", "affine([[3]])", "-o", "second.so")
        self.write("main.c", TWO_LIBRARIES)
        self.call("cc", "main.c", "./first.so", "-ldl")
        self.assertEqual(self.call("./a.out").stdout, "2 3 3 3")

    @unittest.skipUnless(platform.machine() == "x86_64", "it needs tools for x86-64")
    def test_cet(self) -> None:
        for output in ["net.o", "net.so"]:
            self.nnc("build", "-e", WIDE, "-o", output)
            self.assertIn("IBT, SHSTK", self.call("readelf", "-n", output).stdout)
        code = self.call("objdump", "-d", "net.o").stdout
        for entry in ["", "_batch", "_batch_with"]:
            self.assertRegex(code, rf"<nn_net{entry}>:\n.*endbr64")

    def test_bti_and_pac(self) -> None:
        self.need("aarch64-linux-gnu-gcc", "qemu-aarch64")
        self.write("main.c", THROUGH_INFO)
        flags = "-static", "-nostdlib", "-mbranch-protection=standard", "-Wl,-z,force-bti"
        for output in ["net.so", "net.o"]:
            self.nnc("build", *DOUBLE, "--target", "aarch64-linux-gnu", "-o", output)
        self.assertFalse(self.call("aarch64-linux-gnu-gcc", *flags, "main.c", "net.o").stderr)
        for linked in ["net.so", "a.out"]:
            self.assertIn("BTI, PAC", self.call("readelf", "-n", linked).stdout)
        for cpu in ["max", "cortex-a53"]:
            self.call("qemu-aarch64", "-cpu", cpu, "a.out", status=6)

    def test_arm_triples_assume_no_optional_part(self) -> None:
        optional = "VFP", "FPv5", "D16", "SP only", "SIMD_arch", "MVE", "DSP"
        for target, expected in {
            "armv7-linux-gnueabihf": "VFP D16",
            "armv7-linux-gnueabi": "",
            "armv7r-none-eabihf": "VFP D16 SP only",
            "thumbv7em-none-eabihf": "VFP D16 SP only",
            "thumbv8m.main-none-eabihf": "VFP FPv5 D16 SP only",
            "thumbv8.1m.main-none-eabihf": "VFP FPv5 D16 SP only",
            "thumbv8.1m.main-none-eabi": "",
            "armv7-linux-gnueabihf --cpu cortex-a8": "VFP",
            "thumbv8.1m.main-none-eabihf --cpu cortex-m55": "VFP FPv5 D16 MVE DSP",
        }.items():
            self.nnc("build", *DOUBLE, "--target", *target.split(), "-o", "net.o")
            attributes = self.call("readelf", "-A", "net.o").stdout
            found = " ".join(part for part in optional if part in attributes)
            self.assertEqual(found, expected, f"{target}\n{attributes}")

    def test_first_calls_stay_within_the_stated_stack(self) -> None:
        self.nnc("build", "-e", WIDE, "--max-stack", "10000", "-o", "net.o")
        self.assertIn("malloc", self.call("nm", "net.o").stdout)
        self.write("main.c", FIRST_CALLS)
        self.call("cc", "-pthread", "-fno-pie", "-no-pie", "-Wl,-z,lazy", "main.c", "net.o")
        used, stated = map(int, self.call("./a.out").stdout.split())
        self.assertTrue(1000 < used <= stated <= 10000, (used, stated))


if __name__ == "__main__":
    unittest.main()
