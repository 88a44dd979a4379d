"""check, verify, build, plot and sweep, against known answers and against the command."""

import json
import pickle
import subprocess
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

import nnc

LEMMAS = """
net right(d: nat) requires d >= 1 ensures params == 2*d^2 + 2*d = relu(d)
net wrong(d: nat) requires d >= 1 ensures params < 100 = relu(d)
"""
PILOT = "export net pilot on [-1, 1] satisfies (x: list, y: list) => y[1] <= {} = relu(1)"
PROPERTY = """(declare-const X_0 Real) (declare-const Y_0 Real)
(assert (and (>= X_0 0) (<= X_0 2) (>= Y_0 {})))"""
UNPROVED = "net f approximates x => x * (sin(x)^2 + cos(x)^2) on [0, 1] within 0 = relu(1)"


def command(*arguments: object) -> str:
    return subprocess.run(["nnc", *map(str, arguments)], capture_output=True, text=True).stdout


def cells(shown: str) -> list[str]:
    root = ElementTree.fromstring(f"<div>{shown}</div>")
    return ["".join(cell.itertext()) for cell in root.iter("td")]


class CommandsTest(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def file(self, name: str, text: str) -> Path:
        (self.folder / name).write_text(text)
        return self.folder / name

    def test_check(self) -> None:
        path = self.file("lemmas.nn", LEMMAS)
        verdicts = nnc.check(path)
        self.assertEqual([v.verdict for v in verdicts], ["proved", "refuted"])
        self.assertFalse(verdicts.proved or verdicts)
        printed = json.loads(command("check", "--json", path))
        self.assertEqual([v.witness for v in verdicts], [v["witness"] for v in printed])
        self.assertIn("ensures params < 100", cells(verdicts._repr_html_()))
        self.assertTrue(nnc.check("assert 1 + 1 == 2").proved)
        with self.assertRaisesRegex(nnc.Error, "error"):
            nnc.check("net f = relu(2) @ relu(3)")

    def test_what_is_open_says_so(self) -> None:
        verdicts = nnc.check(UNPROVED)
        self.assertFalse(verdicts.proved)
        self.assertIn("open (not proved)", cells(verdicts._repr_html_()))

    def test_text_stays_text(self) -> None:
        clause = '<script>"$x$" & </td>'
        verdicts = nnc.Verdicts([nnc.Verdict("f.nn", 1, "f", clause, "open", None, clause)])
        verdicts.diagnostics = clause
        self.assertEqual(cells(verdicts._repr_html_()).count(clause), 2)
        self.assertNotIn("<script>", verdicts._repr_html_())

    def test_verify(self) -> None:
        found = nnc.verify(PILOT.format(1.5), points=50)
        self.assertTrue(found and found.clauses[0].compiled)
        ((low, high),) = found.range
        self.assertTrue(-0.02 < low <= 0 and 1 <= high < 1.02)
        refuted = nnc.verify(PILOT.format(0.5), points=50)
        self.assertEqual((bool(refuted), refuted.verdict), (False, "refuted"))
        self.assertIn("refuted", cells(refuted._repr_html_()))
        with self.assertRaises(ValueError):
            nnc.verify("relu(1)", timeout=0)

    def test_verify_a_property(self) -> None:
        safe = nnc.verify("square", self.file("safe.vnnlib", PROPERTY.format(4.1)), N=3, R=2)
        self.assertEqual((safe.verdict, safe.witness), ("proved", None))
        unsafe = nnc.verify("square(3, 2)", self.file("unsafe.vnnlib", PROPERTY.format(3.9)))
        self.assertEqual(unsafe.verdict, "refuted")
        self.assertGreaterEqual(nnc.compile("square(3, 2)")(unsafe.witness)[0], 3.9)
        self.assertIn("property: refuted: x = [", str(unsafe))
        with self.assertRaisesRegex(nnc.Error, "missing.vnnlib"):
            nnc.verify("relu(1)", property=self.folder / "missing.vnnlib")

    def test_build(self) -> None:
        path = self.folder / "square.so"
        report = nnc.build("square", path, N=10, R=2, name="sq", io="f32", jacobian=True)
        self.assertIn("rounding", report)
        net = nnc.load(path)
        self.assertEqual((net.name, net.dtype, net([1.5])[0]), ("sq", "float32", 2.25))
        self.assertAlmostEqual(net.jacobian([1.3])[0, 0], 2.6, delta=0.01)
        with self.assertRaisesRegex(nnc.Error, "nonsense"):
            nnc.build("relu(1)", self.folder / "other.o", target="nonsense")
        self.assertEqual(list(self.folder.glob("*other*")), [])

    def test_plot(self) -> None:
        for target, options, words in [
            (
                "relu(3)",
                {"inputs": 2, "at": [0, 0.5, 1], "component": 2},
                "--inputs 2 --at 0,0.5,1 --component 2",
            ),
            ("relu(3)", {"inputs": (3, 1), "samples": 8}, "--inputs 3,1 --samples 8"),
            ("square(3, 2)", {"layers": True}, "--layers"),
            ("square", {"sweep": ("N", range(1, 5)), "R": 2}, "--sweep N=1..4 -D R=2"),
        ]:
            svg = nnc.plot(target, **options)._repr_svg_()
            self.assertEqual(svg, command("plot", "-e", target, *words.split(), "-o", "-"))
        with self.assertRaisesRegex(nnc.Error, "choose one picture"):
            nnc.plot("relu(1)", layers=True, samples=5)

    def test_costs(self) -> None:
        cost = pickle.loads(pickle.dumps(nnc.cost("square", R=4)))
        self.assertEqual(cost.latex, command("cost", "-e", "square", "-D", "R=4", "--latex"))
        self.assertTrue(cost._repr_latex_().startswith(r"\begin{align*}"))
        table = nnc.sweep("export net f(width: nat) = relu(width)", "width", [10**12, 3])
        self.assertEqual(table["width (parameter)"], [3, 10**12])
        self.assertEqual(table["params"], [2 * d * (d + 1) for d in (3, 10**12)])
        self.assertEqual(table["error"], [None, None])


if __name__ == "__main__":
    unittest.main()
