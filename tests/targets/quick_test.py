"""Other targets, as far as small tools can test them."""

import json
import re
import shutil
import unittest

from cross import CASES, ROWS, CrossTest, samples

# The first row is computed again, as one point.
BATCH_IN_NODE = """
const [name, type, outputs, points] = process.argv.slice(2);
const code = new WebAssembly.Module(require("fs").readFileSync(name + ".wasm"));
const net = new WebAssembly.Instance(code).exports;
const rows = JSON.parse(points), Numbers = globalThis[type];
const start = net.memory.grow(1) * 65536;
const x = new Numbers(net.memory.buffer, start, rows.flat().length);
const y = new Numbers(net.memory.buffer, start + x.byteLength, rows.length * outputs);
x.set(rows.flat());
process.exitCode = net[`nn_${name}_batch`](rows.length, x.byteOffset, y.byteOffset);
process.exitCode |= net[`nn_${name}`](x.byteOffset, y.byteOffset);
console.log(JSON.stringify([...y]));
"""


class QuickTest(CrossTest):
    def need(self, *tools: str) -> None:
        if not all(map(shutil.which, tools)):
            self.skipTest(f"it needs {' and '.join(tools)}")

    def test_webassembly_runs_with_no_imports(self) -> None:
        self.need("node", "wasm-ld-19")
        self.environment["WASM_LD"] = "wasm-ld-19"
        self.write("batch.cjs", BATCH_IN_NODE)
        for name in ["dense", "smooth", "fixed", "integers", "large"]:
            network, inputs, options = CASES[name]
            points, exact = samples(network, inputs)
            self.build(name, "wasm32", ".wasm")
            array, ulp = ("Float32Array", 2**-23) if "f32" in options else ("Float64Array", 2**-52)
            outputs = len(exact[0])
            found = json.loads(
                self.tool(f"node batch.cjs {name} {array} {outputs}", json.dumps(points))
            )
            bound = float(re.findall(r"define \w+_ROUNDING_BOUND (\S+)", self.read(f"{name}.h"))[0])
            self.assertEqual(len(found), ROWS * outputs)
            for y, value in zip(found, (value for row in exact for value in row), strict=True):
                self.assertLessEqual(abs(y - value), bound + ulp * abs(value), name)

    def test_objects_have_their_format_and_need_no_libm(self) -> None:
        self.need("llvm-nm-19", "llvm-objdump-19")
        allowed = r"__aeabi_\w+|_fltused|_+chkstk(_ms)?|_GLOBAL_OFFSET_TABLE_"
        for target, form in {
            "aarch64-linux-android24": "elf64-littleaarch64",
            "armv7a-linux-androideabi24": "elf32-littlearm",
            "x86_64-linux-android": "elf64-x86-64",
            "arm64-apple-ios15.0": "mach-o arm64",
            "arm64-apple-ios15.0-simulator": "mach-o arm64",
            "x86_64-windows-msvc": "coff-x86-64",
        }.items():
            with self.subTest(target):
                code = self.build("smooth", target)
                self.assertIn(f"file format {form}", self.tool("llvm-objdump-19 -h", code))
                for symbol in self.tool("llvm-nm-19 -u -j", code).split():
                    self.assertRegex(symbol, f"^({allowed})$")

    def test_riscv_objects_state_their_abi(self) -> None:
        for target, flags in {
            "riscv64-linux-gnu": "0x5, RVC, double-float ABI",
            "riscv32-none-elf": "0x0",
            "riscv32-none-elf --cpu rv32imac": "0x1, RVC, soft-float ABI",
            "riscv32-none-elf --cpu rv32imafc": "0x3, RVC, single-float ABI",
        }.items():
            self.nnc("build", "-e", "affine([[1/3]])", "--target", *target.split(), "-o", "net.o")
            description = self.tool("readelf -hSW net.o")
            self.assertRegex(description, rf"Flags: +{flags}\n")
            self.assertNotIn(".sdata", description)

    def test_what_has_no_code_is_refused(self) -> None:
        build = "build", "-e", "relu(1)", "-o", "net.o", "--target"
        for target in ["i686-windows-msvc", "wasm64", "riscv32-linux-gnu", "wasm32-linux-gnu"]:
            self.assert_refused("unsupported target", *build, target, status=2)
        self.assert_refused("unknown CPU", *build, "wasm32", "--cpu", "rv32i", status=2)
        for words, output, target in [
            ("cannot load a .so", "net.so", "x86_64-windows-gnu"),
            ("cannot load a .so", "net.so", "wasm32-wasi"),
            ("is for the target wasm32", "net.wasm", "wasm32-wasi"),
            ("is for the target wasm32", "net.wasm", "x86_64-linux-gnu"),
        ]:
            self.assert_refused(words, "build", "-e", "relu(1)", "-o", output, "--target", target)


if __name__ == "__main__":
    unittest.main()
