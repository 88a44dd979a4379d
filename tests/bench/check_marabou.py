"""Has Marabou confirm the output range that nnc proves for networks from `approx`.

    python tests/bench/check_marabou.py build/nnc

It needs the `maraboupy` package. Marabou reads each network as ONNX and its property as VNN-LIB.
It must find no input that leaves the range, and must find one once the range is cut in half.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from pathlib import Path

NETWORKS = {
    "pendulum": (
        "approx((a, v, u) => [v, -sin(a) - 0.1*v + u], [[-pi, pi], [-8, 8], [-2, 2]], 1e-3)"
    ),
    "product": "approx((x, y) => x * y, [[-2, 2], [-1, 3]], 0.3)",
    "distance": "approx((x, y) => sqrt(x^2 + y^2), [[-1, 1], [-1, 1]], 0.1)",
    "decay": "approx(t => exp(-t) * cos(4 * t), [[0, 3]], 1e-2)",
}
SECONDS = 15
OUTPUT_BOUND = re.compile(r"\((<=|>=) (Y_\d+) ([^()\s]+)\)")


def halved(property_text: str) -> str:
    """The same property, with each output's range shrunk about its middle."""
    property_text = re.sub(r"\(- ([\d.]+)\)", r"-\1", property_text)
    ends: dict[str, list[float]] = {}
    for _, output, bound in OUTPUT_BOUND.findall(property_text):
        ends.setdefault(output, []).append(float(bound))
    if not ends:
        raise ValueError("the property bounds no output")

    def shrink(match: re.Match[str]) -> str:
        middle = sum(ends[match[2]]) / len(ends[match[2]])
        return f"({match[1]} {match[2]} {(float(match[3]) + middle) / 2:.9f})"

    return re.sub(r" -([\d.]+)", r" (- \1)", OUTPUT_BOUND.sub(shrink, property_text))


def verdict(network: Path, property_file: Path) -> str:
    command = [sys.executable, "-c", "from maraboupy.MarabouMain import main; main()"]
    command += [str(network), str(property_file), "--verbosity", "0"]
    # Marabou can get stuck past its own --timeout, and then ignores all but SIGKILL.
    try:
        done = subprocess.run(command, capture_output=True, text=True, check=False, timeout=SECONDS)
    except subprocess.TimeoutExpired:
        return f"no verdict in {SECONDS} s"
    answers = [line for line in done.stdout.splitlines() if line in ("sat", "unsat")]
    return answers[0] if answers else f"no verdict: {done.stdout}{done.stderr}"


def check(nnc: str, name: str, expression: str, folder: Path) -> bool:
    network, proved, wrong = (folder / f"{name}{end}" for end in (".onnx", ".vnnlib", "2.vnnlib"))
    # Marabou reads single-precision weights only.
    for output in (network, proved):
        build = [nnc, "build", "-e", expression, "--io", "f32", "-o", str(output)]
        subprocess.run(build, check=True, capture_output=True)
    wrong.write_text(halved(proved.read_text()))
    verdicts = verdict(network, proved), verdict(network, wrong)
    print(f"{name:10} proved range: {verdicts[0]:6} half of it: {verdicts[1]}")
    return verdicts == ("unsat", "sat")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("nnc", help="the path of the compiler")
    nnc = parser.parse_args().nnc
    with tempfile.TemporaryDirectory() as folder:
        passed = [check(nnc, name, text, Path(folder)) for name, text in NETWORKS.items()]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
