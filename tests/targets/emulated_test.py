"""Code for other systems, under their emulators. scripts/test-targets installs them."""

import http.server
import os
import re
import shutil
import subprocess
import tempfile
import threading
import unittest
from functools import partial

from cross import CrossTest
from harness import ROOT

# Win64 has a callee keep xmm6 to xmm15. This gives 0 if a batch of `dense` does.
KEEPS_VECTORS = r"""
#define EACH(text) ".irp n,6,7,8,9,10,11,12,13,14,15\n" text "\n.endr\n"
int changes_vectors(size_t, const void *, void *);
__asm__(".text\n.globl changes_vectors\nchanges_vectors: sub $200, %rsp\n"
        EACH("movups %xmm\\n, 16*\\n-64(%rsp); pcmpeqd %xmm\\n, %xmm\\n")
        "call nn_dense_batch\n"
        EACH("pand %xmm\\n, %xmm6") "pcmpeqd %xmm0, %xmm0; pcmpeqb %xmm6, %xmm0\n"
        "pmovmskb %xmm0, %eax; xor $0xffff, %eax\n"
        EACH("movups 16*\\n-64(%rsp), %xmm\\n") "add $200, %rsp; ret\n");
int main(void) { return changes_vectors(ROWS, x_dense, y_dense) ? 1 : check(); }
"""

# What Microsoft's own C library would bring.
MSVC_START = """
int _fltused;
void exit(int);
void start(void) { exit(main()); }
"""

NODE_WASI = """
const wasi = new (require("wasi").WASI)({ version: "preview1", returnOnExit: true });
const code = new WebAssembly.Module(require("fs").readFileSync("a.wasm"));
const imports = { wasi_snapshot_preview1: wasi.wasiImport };
process.exitCode = wasi.start(new WebAssembly.Instance(code, imports));
"""

NODE_BARE = """
const code = new WebAssembly.Module(require("fs").readFileSync("a.wasm"));
process.exitCode = new WebAssembly.Instance(code).exports.check();
"""

# QEMU's user mode also gives a bare-metal program Linux's exit.
RISCV_START = """
void _start(void) {
    register int status __asm__("a0") = check();
    __asm__ volatile("li a7, 93; ecall" : : "r"(status));
}
"""

# The vector table, the floating-point unit's switch, and semihosting's SYS_EXIT_EXTENDED.
CORTEX_M_START = """
static void leave(int status) {
    int block[] = {0x20026, status};
    register int call __asm__("r0") = 0x20, *argument __asm__("r1") = block;
    __asm__ volatile("bkpt 0xab" : : "r"(call), "r"(argument) : "memory");
}
static void fault(void) { leave(255); }
void reset(void) {
#ifdef __ARM_FP
    *(volatile uint32_t *)0xE000ED88 |= 0xF << 20;
    __asm__ volatile("dsb; isb");
#endif
    leave(check());
}
extern char stack_top[];
__attribute__((section(".vectors"), used))
static void *const vectors[] = {stack_top, reset, fault, fault};
"""

CORTEX_M_MEMORY = """
ENTRY(reset)
SECTIONS {
    .text CODE : { KEEP(*(.vectors)) *(.text*) *(.rodata*) }
    .ARM.exidx : { *(.ARM.exidx*) }
    .bss DATA : { *(.bss*) }
    stack_top = DATA + 0x200000;
}
"""

BARE = "-O1 -ffreestanding -nostdlib"


class WindowsTest(CrossTest):
    @classmethod
    def setUpClass(cls) -> None:
        prefix = tempfile.TemporaryDirectory()
        cls.addClassCleanup(prefix.cleanup)
        cls.wine = {"WINEPREFIX": prefix.name, "WINEDEBUG": "-all"}
        cls.wine["WINEDLLOVERRIDES"] = "mscoree,mshtml="  # or Wine offers to download them
        cls.addClassCleanup(subprocess.run, ["wineserver", "-w"], env=os.environ | cls.wine)

    def setUp(self) -> None:
        super().setUp()
        self.environment = os.environ | self.wine

    def test_mingw(self) -> None:
        for target in ["x86_64-w64-mingw32", "x86_64-windows-gnu --cpu x86-64"]:
            self.tool("x86_64-w64-mingw32-gcc -O1", *self.program(target, KEEPS_VECTORS))
            self.tool("wine a.exe")

    def test_an_archive(self) -> None:
        self.environment["AR"] = "llvm-ar-19"
        self.program("x86_64-windows-gnu", names="smooth")
        self.tool("x86_64-w64-mingw32-gcc main.c", self.build("smooth", "x86_64-windows-gnu", ".a"))
        self.tool("wine a.exe")

    def test_msvc(self) -> None:
        _, *objects = self.program("x86_64-pc-windows-msvc", KEEPS_VECTORS + MSVC_START)
        self.tool("clang-19 --target=x86_64-pc-windows-msvc -O1 -ffreestanding -c main.c -o main.o")
        for library, names in {"ucrtbase": "exit malloc free", "ntdll": "__chkstk"}.items():
            self.write(f"{library}.def", "\n".join(["EXPORTS", *names.split()]))
            self.tool(
                f"llvm-dlltool-19 -m i386:x86-64 -D {library}.dll -d {library}.def -l {library}.lib"
            )
        link = (
            "lld-link-19 /entry:start /subsystem:console /out:a.exe ucrtbase.lib ntdll.lib main.o"
        )
        self.tool(link, *objects)
        self.tool("wine a.exe")


class WebAssemblyTest(CrossTest):
    link = "clang-19 -O1 -Wl,-z,stack-size=200000 -o a.wasm"

    def test_with_no_libc(self) -> None:
        self.write("run.cjs", NODE_BARE)
        for target in ["wasm32", "wasm32 --max-stack 90000 --cpu mvp"]:
            flags = f"--target=wasm32 {BARE} -Wl,--no-entry,--export=check"
            self.tool(f"{self.link} {flags}", *self.program(target, ""))
            self.tool("node run.cjs")

    def test_wasi(self) -> None:
        self.write("run.cjs", NODE_WASI)
        self.tool(f"{self.link} --target=wasm32-wasi", *self.program("wasm32-wasi"))
        self.assertIn("malloc", self.tool("llvm-nm-19 -u large.o"))
        self.tool("node run.cjs")


class BrowserTest(CrossTest):
    def test_the_example_page(self) -> None:
        network = f"{ROOT}/examples/pendulum.nn:step"
        self.environment["WASM_LD"] = "wasm-ld-19"
        self.nnc("build", network, "-o", "step.wasm")
        shutil.copy(ROOT / "examples/browser/index.html", self.folder)
        files = partial(http.server.SimpleHTTPRequestHandler, directory=self.folder)
        with http.server.ThreadingHTTPServer(("127.0.0.1", 0), files) as server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            # Chromium's sandbox cannot start as root. It is kept from every host but this server.
            page = self.tool(
                "chromium --headless --no-sandbox --user-data-dir=profile --no-proxy-server "
                "--disable-background-networking --virtual-time-budget=1000 --dump-dom",
                "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
                f"http://127.0.0.1:{server.server_port}/",
            )
            server.shutdown()
        report = re.findall(r'<p id="report">(.*)\.</p>', page)[0]
        self.assertIn("One step", report)
        *_, angle, speed, bound = map(float, re.findall(r"-?\d+(?:\.\d+)?(?:e-\d+)?", report))
        exact = self.nnc("run", network, "--exact", "--at", "1,2,0").stdout.split(",")
        self.assertTrue(0 < bound < 1e-9, bound)
        for found, value in zip([angle, speed], map(float, exact), strict=True):
            self.assertLessEqual(abs(found - value), bound + 2**-52 * abs(value))


class BoardTest(CrossTest):
    def test_riscv64_linux(self) -> None:
        self.tool("riscv64-linux-gnu-gcc -O1", *self.program("riscv64-linux-gnu"))
        self.tool("qemu-riscv64 -L /usr/riscv64-linux-gnu a.out")

    def test_riscv32(self) -> None:
        for options, flags, cpu in [
            ("", "rv32i -mabi=ilp32", "rv32,m=off,a=off,f=off,d=off,c=off"),
            ("--cpu rv32imac", "rv32imac -mabi=ilp32", "sifive-e31"),
            ("--cpu rv32imafc", "rv32imafc -mabi=ilp32f", "sifive-e34"),
        ]:
            with self.subTest(flags):
                files = self.program(f"riscv32-none-elf {options}", RISCV_START)
                gcc = f"riscv64-unknown-elf-gcc {BARE} -Wl,--no-relax -march={flags}"
                self.tool(gcc, *files, "-lgcc")
                self.tool(f"qemu-riscv32 -cpu {cpu} a.out")

    def test_cortex_m(self) -> None:
        for target, cpu, board, code, data in [
            ("thumbv7m-none-eabi", "m3", "mps2-an385", 0, 0x20000000),
            ("thumbv7em-none-eabihf", "m4", "mps2-an386", 0, 0x20000000),
            ("thumbv8m.main-none-eabihf", "m33", "mps2-an505", 0x10000000, 0x38000000),
            ("thumbv8.1m.main-none-eabihf", "m55", "mps3-an547", 0, 0x21000000),
        ]:
            flags = f"cortex-{cpu} -mfloat-abi={'hard' if target.endswith('hf') else 'soft'}"
            with self.subTest(board):
                self.write("board.ld", f"CODE = {code}; DATA = {data};{CORTEX_M_MEMORY}")
                files = self.program(target, CORTEX_M_START)
                self.tool(f"arm-none-eabi-gcc {BARE} -T board.ld -mcpu={flags}", *files, "-lgcc")
                self.tool(
                    f"qemu-system-arm -M {board} -nographic -nic none -semihosting -kernel a.out"
                )


if __name__ == "__main__":
    unittest.main()
