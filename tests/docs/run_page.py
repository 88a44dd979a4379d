"""Runs the examples of one Markdown page, in order, in a scratch folder that holds examples/.

usage: run_page.py BUILD_FOLDER PAGE.md

nn       a file that must pass `nnc check`, or fail it if it has an `# error:` comment
c        a program that must compile without warnings, once the page has made its headers
python   a program that must run
console  `$ command` lines, each followed by its output, in which `...` matches anything

A first line that is a comment holding only a file name saves the block under that name.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FENCE = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)
FILE_NAME = re.compile(r"(?:#|//|/\*) ([\w./-]+\.(?:nn|c|h|py))(?: \*/)?\n")
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n", re.MULTILINE)
NOT_RUN = {"text", "sh", "cmake", "json"}
SEPARATOR = "\x1e"


@dataclass
class Block:
    line: int
    language: str
    text: str


def read_blocks(page: Path) -> Iterator[Block]:
    text = page.read_text(encoding="utf-8")
    for fence in FENCE.finditer(text):
        body = re.sub(f"(?m)^{fence[1]}", "", fence[3])
        yield Block(text.count("\n", 0, fence.start()) + 1, fence[2], body)


def run(*command: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        timeout=900,
    )


def save(block: Block, suffix: str) -> str:
    named = FILE_NAME.match(block.text)
    path = Path(named[1] if named else f"block_{block.line}.{suffix}")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(block.text, encoding="utf-8")
    return str(path)


def expect_status(status: int, *command: str) -> Iterator[str]:
    done = run(*command)
    if done.returncode != status:
        yield f"`{' '.join(command)}` gave status {done.returncode}:\n{done.stdout}"


def matches(expected: str, output: str) -> bool:
    def trim(text: str) -> str:
        return "\n".join(line.rstrip() for line in text.rstrip().splitlines())

    parts = re.split(r"(?m)^ *\.\.\.$\n?|\.\.\.", trim(expected))
    return re.fullmatch(".*".join(map(re.escape, parts)), trim(output), re.DOTALL) is not None


def check_console(block: Block) -> Iterator[str]:
    """One shell runs the block. A command may fail only where the page shows that it does."""
    before, *pieces = COMMAND.split(block.text)
    if before.strip() or not pieces:
        yield "a console block must start with `$ `"
    commands, expectations = pieces[::2], pieces[1::2]
    mark = f'status=$?; printf "{SEPARATOR}$status{SEPARATOR}"; (exit $status)'
    printed = run("bash", "-c", "".join(f"{command}\n{mark}\n" for command in commands)).stdout
    results = printed.split(SEPARATOR)
    if len(results) <= 2 * len(commands):
        yield f"the shell stopped early:\n{printed}"
    outcomes = zip(commands, expectations, results[::2], results[1::2], strict=False)
    for command, expected, output, status in outcomes:
        if not matches(expected, output):
            yield f"$ {command}\n--- the page says\n{expected}--- but it printed\n{output}"
        elif status != "0" and "error" not in expected and "$?" not in block.text:
            yield f"$ {command}\ngave status {status}:\n{output}"


def check_block(block: Block, build: Path) -> Iterator[str]:
    if block.language == "nn":
        yield from expect_status(int("# error:" in block.text), "nnc", "check", save(block, "nn"))
    elif block.language == "console":
        yield from check_console(block)
    elif block.language == "c":
        save(block, "c")
    elif block.language == "python" and (build / "python").is_dir():
        yield from expect_status(0, sys.executable, save(block, "py"))
    elif block.language == "python":
        print(f"line {block.line}: not run, since this build has no Python package")
    elif block.language not in NOT_RUN:
        yield f"unknown fence '{block.language}'; mark text that is not to be run as `text`"


def check_page(page: Path, build: Path) -> Iterator[tuple[Block, str]]:
    blocks = list(read_blocks(page))
    for block in blocks:
        yield from ((block, fault) for fault in check_block(block, build))
    for block in blocks:
        if block.language == "c":
            command = ("cc", "-fsyntax-only", "-Wall", "-Werror", save(block, "c"))
            yield from ((block, fault) for fault in expect_status(0, *command))


def use_build(build: Path) -> None:
    """Makes the build look installed."""
    for variable, folder in [
        ("PATH", Path(sys.executable).parent),
        ("PATH", build),
        ("PYTHONPATH", build / "python"),
        ("CPATH", ROOT / "include"),
        ("LIBRARY_PATH", build),
        ("LD_LIBRARY_PATH", build),
    ]:
        folders = [str(folder), os.environ.get(variable)]
        os.environ[variable] = os.pathsep.join(filter(None, folders))


def main() -> int:
    build, page = (Path(argument).resolve() for argument in sys.argv[1:])
    use_build(build)
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copytree(ROOT / "examples", Path(scratch, "examples"))
        os.chdir(scratch)
        faults = list(check_page(page, build))
    for block, fault in faults:
        print(f"{page}:{block.line}: {fault}")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
