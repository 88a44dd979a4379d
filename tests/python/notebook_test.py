"""The example notebook, in a real kernel."""

import tempfile
import unittest
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from traitlets.config import Config


class NotebookTest(unittest.TestCase):
    def test_tour(self) -> None:
        notebook = nbformat.read(Path(__file__).parents[2] / "examples/tour.ipynb", as_version=4)
        nbformat.validate(notebook)
        with tempfile.TemporaryDirectory() as folder:
            NotebookClient(
                notebook,
                config=Config(KernelManager={"transport": "ipc", "ip": f"{folder}/kernel"}),
                extra_arguments=[f"--ipython-dir={folder}"],
                resources={"metadata": {"path": folder}},
            ).execute()
        shown = {
            cell.id: cell.outputs[-1].get("data") for cell in notebook.cells if cell.get("outputs")
        }
        self.assertIn("20 N + 27", shown["cost"]["text/latex"])
        self.assertIn("1 proved, 1 refuted, 0 open", shown["check"]["text/html"])
        self.assertIn("also proved for the compiled code", shown["verify"]["text/html"])
        self.assertIn("<table>", shown["sweep"]["text/html"])
        self.assertIn("<svg", shown["plot"]["image/svg+xml"])


if __name__ == "__main__":
    unittest.main()
