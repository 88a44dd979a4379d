"""nnc run: the ways that points come in and values go out."""

import math
import random
import signal
import subprocess
import time
import unittest

from harness import NNC, CommandTest

DIFFERENCE = ("run", "-e", "affine([[1, -1], [0, 2]])")


class RunTest(CommandTest):
    def test_typed_points(self) -> None:
        done = self.nnc(*DIFFERENCE, "--at", "0.5,0.25", "--at", "-1/2, 2^-2")
        self.assertEqual((done.stdout, done.stderr), ("0.25,0.5\n-0.75,0.5\n", ""))
        self.assert_refused("gives 3 numbers, but the network has 2", *DIFFERENCE, "--at", "1,2,3")
        for point in ["1,", "1,x", "1,true"]:
            self.assert_refused("coordinate 2 of --at", *DIFFERENCE, "--at", point)

    def test_exact(self) -> None:
        done = self.nnc(*DIFFERENCE, "--exact", "--at", "1/3,0", "--at", "0.3,0.1")
        self.assertEqual(done.stdout, f"0.{'3' * 40},0\n0.2,0.2\n")
        self.assertEqual(self.nnc(*DIFFERENCE, "--exact", "-", input="0.3,0.1").stdout, "0.2,0.2\n")

    def test_many_batches_on_any_threads(self) -> None:
        generator = random.Random(1)
        points = [[generator.uniform(-2, 2) for _ in range(8)] for _ in range(40001)]
        self.write("p.csv", "".join(",".join(map(repr, point)) + "\n" for point in points))
        product = ("run", "-e", "product(8, 2, 1e-3)", "p.csv", "--threads")
        values = self.nnc(*product, "1").stdout
        pairs = zip(points, values.split(), strict=True)
        self.assertLess(max(abs(math.prod(point) - float(value)) for point, value in pairs), 1e-3)
        self.assertEqual(self.nnc(*product, "3").stdout, values)

    def test_npy_round_trip(self) -> None:
        for io in ["f64", "f32"]:
            self.nnc(*DIFFERENCE, "-", "-o", "y.npy", "--io", io, input="1,0.5\n0,0.25\n")
            self.assertEqual(self.nnc(*DIFFERENCE, "y.npy").stdout, "-0.5,2\n-0.75,1\n")

    def test_points_outside_the_domain_are_counted(self) -> None:
        square = ("run", "-e", "square(4, 2)", "-")
        self.assertEqual(self.nnc(*square, input="2\n-2\n").stderr, "")
        done = self.nnc(*square, input="1\n3\nnan\n2\n")
        self.assertIn("2 of 4 points lie outside the domain", done.stderr)
        self.assertIn("the first is point 2", done.stderr)
        self.assertIn("1 of those gave NaN", done.stderr)
        self.assertIn("1 of 2 points lies", self.nnc(*square, "--exact", input="1\n3\n").stderr)

    def test_bad_row_leaves_the_old_output(self) -> None:
        self.write("p.csv", "0,0\n" * 100000 + "0,oops\n")
        self.write("y.csv", "old")
        before = self.files()
        done = self.nnc(*DIFFERENCE, "p.csv", "-o", "y.csv", status=1)
        self.assertRegex(done.stderr, r"^p\.csv:100001:3: error")
        self.assert_refused("also an input", *DIFFERENCE, "p.csv", "-o", "p.csv")
        self.assert_refused("absent.csv", *DIFFERENCE, "absent.csv", "-o", "y.csv")
        self.assertEqual(self.files(), before)

    def test_full_disk_is_an_error(self) -> None:
        with open("/dev/full", "w") as full:
            for command in [(*DIFFERENCE, "--at", "0,0"), ("cost", "-e", "relu(1)"), ("--help",)]:
                self.assert_refused("No space left", *command, stdout=full)

    def start(self, *arguments: str) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            [NNC, *DIFFERENCE, "-", *arguments],
            cwd=self.folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )

    def test_interrupt_leaves_no_trace(self) -> None:
        self.write("y.csv", "old")
        for number in [signal.SIGINT, signal.SIGTERM]:
            with self.start("-o", "y.csv") as process:
                process.stdin.write(b"1,1\n" * 200000)
                process.stdin.flush()
                while len(self.files()) == 1 and process.poll() is None:
                    time.sleep(0.01)
                process.send_signal(number)
                self.assertEqual(process.wait(), -number)
            self.assertEqual(self.files(), {"y.csv": b"old"})

    def test_endless_input_streams_until_the_pipe_closes(self) -> None:
        done = self.call("sh", "-c", 'yes 1,1 | "$@" - | head -n 2', "sh", NNC, *DIFFERENCE)
        self.assertEqual((done.stdout, done.stderr), ("0,2\n0,2\n", ""))


if __name__ == "__main__":
    unittest.main()
