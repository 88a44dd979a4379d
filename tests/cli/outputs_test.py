"""No output harms another file, and a depfile means the same to make and Ninja."""

import os
import string
import unittest

from harness import CommandTest

NETWORK = "export net f = affine([[2]])\n"


class CollisionTest(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        self.write("a.nn", NETWORK)
        self.write("p.csv", "0.5\n")

    def refuse(self, words: str, *arguments: str, **options: object) -> None:
        before = self.files()
        self.assert_refused(words, *arguments, status=1, **options)
        self.assertEqual(self.files(), before)

    def test_points_survive_under_any_name(self) -> None:
        points = self.folder / "p.csv"
        os.link(points, self.folder / "hard.csv")
        (self.folder / "soft.csv").symlink_to("p.csv")
        for output in ["p.csv", "hard.csv", "soft.csv"]:
            for source in ["-", "/dev/stdin", "p.csv"]:
                with points.open() as stream:
                    run = "run", "a.nn", source, "-o", output
                    self.refuse("also an input", *run, input=None, stdin=stream)
        with points.open("a") as stream:
            self.refuse("standard output is also an input", "run", "a.nn", "p.csv", stdout=stream)

    def test_outputs_are_distinct(self) -> None:
        (self.folder / "here").symlink_to(".")
        (self.folder / "soft.d").symlink_to("a.o")
        build = "build", "a.nn", "-o", "a.o"
        for _ in ("new", "existing"):
            for depfile in ["a.o", "./a.o", "here/a.o", "a.h", "soft.d"]:
                self.refuse("are the same file", *build, "--depfile", depfile)
            self.nnc(*build)
        os.link(self.folder / "a.o", self.folder / "hard.d")
        self.refuse("are the same file", *build, "--depfile", "hard.d")
        self.refuse("also an input", *build, "--depfile", "a.nn")
        with (self.folder / "a.o").open("a") as stream:
            self.assert_refused("are the same file", *build, "--dump", "ir", stdout=stream)
        (self.folder / "b.h").symlink_to("b.o")
        self.refuse("are the same file", "build", "a.nn", "-o", "b.o")

    def test_a_link_to_a_new_file_stays(self) -> None:
        (self.folder / "link.csv").symlink_to("new.csv")
        self.nnc("run", "a.nn", "p.csv", "-o", "link.csv")
        self.assertEqual(float(self.read("new.csv")), 1)


class DepfileTest(CommandTest):
    PLAIN = " #$:()+,-.@]_{}~!é"

    def build(self, stem: str, status: int = 0) -> str:
        self.write(f"{stem}.nn", NETWORK)
        files = f"./{stem}.nn", "-o", "out.onnx", "--depfile", "out.d"
        return self.nnc("build", *files, status=status).stderr

    def test_make_and_ninja_follow_the_file(self) -> None:
        self.write("Makefile", "out.onnx:\n\tfalse\ninclude out.d\n")
        self.write("build.ninja", "rule r\n command = true\n depfile = out.d\nbuild out.onnx: r\n")
        for stem in [f"a{self.PLAIN}b", "model (1)", "(a) b", "a: b", " #a", "$$a", "-la"]:
            with self.subTest(stem):
                self.build(stem)
                source = self.folder / f"{stem}.nn"
                self.call("ninja")
                built = (self.folder / "out.onnx").stat().st_mtime
                for age, stale in [(10, False), (-10, True)]:
                    os.utime(source, (built - age, built - age))
                    self.call("make", "--question", status=stale)
                    self.assertEqual("no work" not in self.call("ninja", "-n").stdout, stale)
                source.unlink()
                self.call("make", "--question", status=1)

    def test_an_old_ninja_never_misses_a_change(self) -> None:
        self.write("Makefile", "out.onnx:\n\tfalse\ninclude out.d\n")
        self.write("build.ninja", "rule r\n command = true\n depfile = out.d\nbuild out.onnx: r\n")
        self.build("Ann's R&D")
        self.call("ninja")
        self.call("make", "--question")
        later = (self.folder / "out.onnx").stat().st_mtime + 10
        os.utime(self.folder / "Ann's R&D.nn", (later, later))
        self.call("make", "--question", status=1)
        self.assertNotIn("no work", self.call("ninja", "-n").stdout)

    def test_other_names_are_refused(self) -> None:
        others = set(string.punctuation + "\t\r\n") - set(self.PLAIN + "/'&")
        for stem in [*(f"a{c}b" for c in sorted(others)), "~a", "$(a)"]:
            with self.subTest(stem):
                self.assertIn("would misread", self.build(stem, status=1))
        self.assert_refused("'%'", "build", "-e", "relu(1)", "-o", "%.o", "--depfile", "out.d")
        self.assertFalse([name for name in self.files() if not name.endswith(".nn")])


if __name__ == "__main__":
    unittest.main()
