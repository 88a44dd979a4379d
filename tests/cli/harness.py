"""A test case that runs programs in a folder of its own."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["NNC_BUILD_DIR"]).resolve()
NNC = str(BUILD / "nnc")

Finished = subprocess.CompletedProcess[str]


class CommandTest(unittest.TestCase):
    def setUp(self) -> None:
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name).resolve()
        # Temporary files land here too, where `files` sees any that are left behind.
        self.environment = {**os.environ, "TMPDIR": str(self.folder)}

    def call(self, *command: str, status: int = 0, **options: Any) -> Finished:
        options = {"stdout": subprocess.PIPE, "input": "", **options}
        done = subprocess.run(
            command,
            cwd=self.folder,
            env=self.environment,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            timeout=300,
            **options,
        )
        self.assertEqual(done.returncode, status, f"{command}\n{done.stdout}{done.stderr}")
        self.assertNotIn("Sanitizer", done.stderr)
        return done

    def nnc(self, *arguments: str, **options: Any) -> Finished:
        return self.call(NNC, *arguments, **options)

    def assert_refused(self, words: str, *arguments: str, status: int = 1, **options: Any) -> None:
        done = self.nnc(*arguments, status=status, **options)
        self.assertIn(words, done.stderr)
        self.assertFalse(done.stdout)

    def write(self, name: str, text: str) -> None:
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text, encoding="utf-8")

    def read(self, name: str) -> str:
        return (self.folder / name).read_text(encoding="utf-8")

    def files(self) -> dict[str, bytes]:
        return {
            path.name: path.read_bytes() if path.is_file() else b""
            for path in self.folder.iterdir()
        }
