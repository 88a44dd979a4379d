"""Ctrl-C ends the compiler's work, and not only the wait for it."""

import os
import signal
import tempfile
import threading
import time
import unittest
from collections.abc import Callable
from pathlib import Path

import nnc


def workers() -> list[threading.Thread]:
    return [thread for thread in threading.enumerate() if thread.name == "nnc"]


class InterruptTest(unittest.TestCase):
    def interrupt(self, call: Callable[[], object], after: float) -> None:
        def press() -> None:
            while not workers():
                time.sleep(0.001)
            time.sleep(after)
            os.kill(os.getpid(), signal.SIGINT)

        # A test runner may have started us with the signal ignored.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Thread(target=press, daemon=True).start()
        with self.assertRaises(KeyboardInterrupt):
            call()
        for worker in workers():
            worker.join()
        self.assertEqual(nnc.compile("relu(1)")([2.0])[0], 2)

    def test_a_search_of_hours(self) -> None:
        self.interrupt(lambda: nnc.verify("product(4, 2, 0.1)", points=2**31 - 1), after=0.5)

    def test_splitting_without_end(self) -> None:
        # The irrational bound keeps the exact rules, which would settle it at once, out of it.
        hard = """export net f on [-2, 2]
          satisfies (x: list, y: list) => y[1] <= x[1]*x[2]*x[3]*x[4]*x[5]*x[6] + pi/3000
          = product(6, 2, 0.001)"""
        self.interrupt(lambda: nnc.verify(hard, timeout=1e6, threads=1), after=1)

    def test_a_build_leaves_the_old_file(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "slow.a")
            path.write_text("old")
            slow = "affine([[sum(floor(sqrt(i)) for i in 1..10^6)]]) @ product(64, 2, 1e-9)"
            self.interrupt(lambda: nnc.build(slow, path), after=0)
            self.assertEqual((list(Path(folder).iterdir()), path.read_text()), ([path], "old"))


if __name__ == "__main__":
    unittest.main()
