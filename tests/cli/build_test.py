"""nnc build: each kind of output, and what happens to files when it fails."""

import os
import resource
import unittest

from harness import CommandTest

PAIR = "export net double = affine([[2]])\nexport net ramp = relu(1)\n"
MAIN = """#include "libpair.h"
int main(void) {
    double x = -0.25, a, b;
    return nn_double(&x, &a) || nn_ramp(&x, &b) || a != -0.5 || b != 0;
}
"""
SQUARE = ("build", "-e", "square(3, 2)")


class BuildTest(CommandTest):
    def test_code_links_with_nothing_else(self) -> None:
        self.write("pair.nn", PAIR)
        self.write("main.c", MAIN)
        for output in ["libpair.o", "libpair.a", "libpair.so", "libpair.s"]:
            with self.subTest(output):
                done = self.nnc("build", "pair.nn", "-o", output)
                self.assertEqual(done.stdout, "")
                self.assertIn("nn_ramp: 1 -> 1", done.stderr)
                self.call("cc", "main.c", f"./{output}", "-o", "main")
                self.call("./main")

    def test_a_header_of_the_users_is_kept(self) -> None:
        self.write("mine.h", "int mine(void);\n")
        self.assert_refused("which nnc did not write", *SQUARE, "-o", "mine.o")
        self.assertEqual(self.read("mine.h"), "int mine(void);\n")
        self.assertFalse((self.folder / "mine.o").exists())

    def test_a_series_past_the_limit_is_refused(self) -> None:
        self.assert_refused("5000 iterated hats", "build", "-e", "unit_square(20000)", "-o", "x.o")

    def test_cross_libraries(self) -> None:
        self.write("pair.nn", PAIR)
        self.write("main.c", MAIN)
        for output in ["libpair.a", "libpair.so"]:
            self.nnc("build", "pair.nn", "-o", output, "--target", "aarch64-linux-gnu")
            self.call("aarch64-linux-gnu-gcc", "main.c", f"./{output}", "-o", "main")
            self.call("qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", "./main")
        bare = ("--target", "thumbv7em-none-eabihf", "--cpu", "cortex-m4")
        self.assert_refused("no operating system", "build", "pair.nn", "-o", "x.so", *bare)

    def test_bytes_are_reproducible(self) -> None:
        outputs = ["x.o", "x.a", "x.so", "x.ll", "x.s", "x.onnx", "x.nnet", "x.vnnlib"]
        for folder in ["first", "second"]:
            self.write(f"{folder}/x.nn", "export net x = square(3, 2)")
            for output in outputs:
                self.nnc("build", f"{folder}/x.nn", "-o", f"{folder}/{output}")
        self.call("diff", "-r", "first", "second")
        self.assertEqual(set(os.listdir(self.folder / "first")), {*outputs, "x.h", "x.nn"})
        self.assertEqual(set(self.files()), {"first", "second"})

    def test_exported_models_load_back(self) -> None:
        for model in ["x.onnx", "x.nnet"]:
            self.nnc(*SQUARE, "-o", model)
            self.assertEqual(self.nnc("run", model, "--at", "-1.5").stdout, "2.25\n")

    def test_names(self) -> None:
        self.write("pair.nn", PAIR)
        self.nnc("build", "pair.nn:ramp", "--name", "hinge", "--prefix", "my_", "-o", "x.o")
        self.assertIn("my_hinge_batch", self.read("x.h"))
        self.assertNotIn("double_batch", self.read("x.h"))
        self.assert_refused("pair.nn:double", "build", "pair.nn", "--name", "one", "-o", "y.o")
        self.assert_refused("double, ramp", "build", "pair.nn", "-o", "y.onnx")

    def test_dump_and_time(self) -> None:
        self.assertIn("define", self.nnc(*SQUARE, "--dump", "llvm").stdout)
        self.assertIn("nn_net_batch:", self.nnc(*SQUARE, "--dump", "asm").stdout)
        done = self.nnc(*SQUARE, "--dump", "ir", "--time")
        self.assertIn("# net\n", done.stdout)
        passes = ["trace", "closed", "ir", "contract", "plan", "schedule", "llvm", "asm"]
        every = ", ".join([*passes[:5], "jacobian", *passes[5:]])
        self.assert_refused(every, *SQUARE, "--dump", "tree", status=2)
        words = ["waves", "triangle", "triangle", "tolerance", "arithmetic", "shape 0"]
        for name, word in zip(passes, words, strict=False):
            self.assertIn(word, self.nnc(*SQUARE, "--dump", name).stdout)
        times = self.nnc(*SQUARE, "--dump", "asm", "--time").stderr.splitlines()
        self.assertEqual([line.split()[0] for line in times], ["elaborate", *passes])
        self.assertEqual(self.files(), {})
        self.assertEqual(self.nnc(*SQUARE, "-q", "-o", "x.o").stderr, "")

    def test_depfile_drives_make(self) -> None:
        self.nnc(*SQUARE, "-o", "the $model.onnx")
        self.write("parts #1.nn", 'net part = load("the $model.onnx")')
        self.write("top.nn", 'import "parts #1.nn"\nexport net top = part')
        self.write("Makefile", "top.o:\n\tfalse\ninclude top.d\n")
        self.nnc("build", "top.nn", "-o", "top.o", "--depfile", "top.d")
        built = (self.folder / "top.o").stat().st_mtime
        for source in ["top.nn", "parts #1.nn", "the $model.onnx"]:
            self.call("make", "--question")
            os.utime(self.folder / source, (built + 10, built + 10))
            self.call("make", "--question", status=1)
            os.utime(self.folder / source, (built - 10, built - 10))

    def test_failure_changes_no_file(self) -> None:
        def fill_disk() -> None:
            resource.setrlimit(resource.RLIMIT_FSIZE, (512, 512))

        self.write("bad.nn", "export net f = relu(2) @ relu(3)\n")
        for output in ["x.o", "x.so"]:
            self.nnc("build", "-e", "relu(1)", "-o", output)
        (self.folder / "folder.h").mkdir()
        before = self.files()
        self.assert_refused("bad.nn:1:", "build", "bad.nn", "-o", "x.o")
        self.assert_refused("cannot write no/x.d", *SQUARE, "-o", "x.o", "--depfile", "no/x.d")
        self.assert_refused("cannot write folder.h", *SQUARE, "-o", "folder.o")
        self.assert_refused("cannot write x.o", *SQUARE, "-o", "x.o", preexec_fn=fill_disk)
        self.assert_refused("too large", *SQUARE, "-o", "x.so", preexec_fn=fill_disk)
        for compiler, words in [("false", "false failed"), ("./absent", "cannot run ./absent")]:
            self.environment["CC"] = compiler
            self.assert_refused(words, *SQUARE, "-o", "x.so")
        self.assertEqual(self.files(), before)

    def test_input_is_never_replaced(self) -> None:
        self.nnc(*SQUARE, "-o", "x.onnx")
        self.assert_refused("also an input", "build", "x.onnx", "-o", "./x.onnx")

    def test_replacing_keeps_links_and_permissions(self) -> None:
        self.write("real.ll", "old")
        (self.folder / "real.ll").chmod(0o600)
        (self.folder / "link.ll").symlink_to("real.ll")
        self.nnc(*SQUARE, "-o", "link.ll")
        self.assertIn("define", self.read("real.ll"))
        self.assertEqual((self.folder / "real.ll").stat().st_mode & 0o777, 0o600)


if __name__ == "__main__":
    unittest.main()
