"""nnc plot: the pictures are read back, and compared with what they should show."""

import base64
import math
import re
import struct
import unittest
import xml.etree.ElementTree as ElementTree
import zlib
from collections.abc import Callable

from harness import CommandTest

SVG = "{http://www.w3.org/2000/svg}"
Point = tuple[float, float]


def texts(picture: ElementTree.Element) -> list[str]:
    return [text.text or "" for text in picture.iter(f"{SVG}text")]


def points(picture: ElementTree.Element, classes: str) -> list[Point]:
    """The pixels of the last path of these classes."""
    path = [path for path in picture.iter(f"{SVG}path") if path.get("class") == classes][-1]
    found, x, y = [], 0, 0
    for dx, dy in re.findall(r"[ml](-?\d+) ?(-?\d+)", path.attrib["d"]):
        x, y = x + int(dx), y + int(dy)
        found.append((x / 10, y / 10))
    return found


def scale(
    picture: ElementTree.Element, axis: str, first: str, last: str
) -> Callable[[float], float]:
    """From pixels to a share of the way between two tick labels."""
    ticks = [t for t in picture.iter(f"{SVG}text") if (t.get("class") == "end") == (axis == "y")]
    places = {tick.text: float(tick.attrib[axis]) - 4 * (axis == "y") for tick in ticks}
    return lambda pixel: (pixel - places[first]) / (places[last] - places[first])


def shades(image: ElementTree.Element) -> list[bytes]:
    png, chunks = base64.b64decode(image.attrib["href"].split(",")[1])[8:], {}
    while png:
        (size,) = struct.unpack(">I", png[:4])
        assert struct.pack(">I", zlib.crc32(png[4 : 8 + size])) == png[8 + size : 12 + size]
        chunks[png[4:8]], png = png[8 : 8 + size], png[12 + size :]
    width, height = struct.unpack(">II", chunks[b"IHDR"][:8])
    rows = zlib.decompress(chunks[b"IDAT"])
    return [rows[row * (width + 1) + 1 :][:width] for row in range(height)]


class PlotTest(CommandTest):
    def plot(self, *arguments: str) -> ElementTree.Element:
        text = self.nnc("plot", *arguments, "-o", "-").stdout
        self.assertLess(len(text), 80_000)
        self.assertNotRegex(re.sub('href="[^"]*"', "", text), r"\b(nan|inf)\b")
        return ElementTree.fromstring(text)

    def test_a_curve_lies_where_its_axes_say(self) -> None:
        picture = self.plot("-e", "interpolate([-1, 0, 1], [1, 0, 3])")
        across, up = scale(picture, "x", "0", "1"), scale(picture, "y", "0", "1")
        line = [(round(across(x), 1), round(up(y), 1)) for x, y in points(picture, "c0")]
        self.assertEqual(list(dict.fromkeys(line)), [(-1, 1), (0, 0), (1, 3)])

    def test_the_error_fills_its_band_and_stays_in_it(self) -> None:
        for levels in [2, 30]:  # the second is far below what doubles resolve
            picture = self.plot("-e", f"unit_square({levels})")
            [band] = [box for box in picture.iter(f"{SVG}rect") if box.get("class") == "c2 band"]
            top, height = float(band.attrib["y"]), float(band.attrib["height"])
            heights = [y for _, y in points(picture, "c2" if levels == 2 else "c2 thin")]
            self.assertAlmostEqual(min(heights), top, delta=1)
            self.assertAlmostEqual(max(heights), top + height / 2, delta=1)

    def test_a_heat_map_of_a_slice(self) -> None:
        network = ("-e", "affine([[0, 0, 0], [1, 5, 2]], [0, 100])", "--component", "2")
        picture = self.plot(*network, "--inputs", "3,1", "--at", "0,0.25,0", "--samples", "9")
        rows = shades(next(picture.iter(f"{SVG}image")))
        self.assertEqual(len(rows), 9)
        corners = [rows[-1][0], rows[0][0], rows[-1][-1], rows[0][-1]]
        self.assertEqual(corners, [0, 21, 41, 62])
        self.assertIn("x2 = 0.25", texts(picture)[1])
        self.assertEqual(len(list(self.plot("-e", "multiply(3, 2)").iter(f"{SVG}image"))), 4)

    def test_layers(self) -> None:
        wiring = self.plot("-e", "affine([[1, -1, 0]]) @ relu(3)", "--layers")
        self.assertEqual(len(set(points(wiring, "node"))), 7)
        self.assertEqual(len(points(wiring, "c0 thin faint")), 2 * 4)
        self.assertEqual(len(points(wiring, "c1 thin faint")), 2 * 1)
        self.assertIn("4\u00d71000000", texts(self.plot("-e", "unit_square(10^6)", "--layers")))

    def test_a_sweep_beside_its_bounds(self) -> None:
        picture = self.plot("--function", "sine-sum", "--sweep", "d=2..40")
        up = scale(picture, "y", "1e4", "1e12")
        fewest = 42 * (2**40 * 40 - 2) + 1
        self.assertAlmostEqual(
            4 + 8 * up(points(picture, "c1 dashed")[-1][1]), math.log10(fewest), delta=0.1
        )
        self.plot("-e", "square", "-DR=2", "--sweep", "N=1..9", "--measure", "depth")

    def test_text_stays_text(self) -> None:
        title = '</title><script>"&\x01é'
        picture = self.plot("-e", "relu(1)", "--name", title)
        self.assertEqual(texts(picture)[0], title.replace("\x01", " "))

    def test_flat_and_huge_values(self) -> None:
        for network in ["affine([[0]])", "affine([[0, 0]], [7])", "affine([[1e307]], [1e307])"]:
            self.plot("-e", network)

    def test_mistakes(self) -> None:
        plot = ("plot", "-e", "relu(2)", "-o", "a.svg")
        self.assert_refused(".svg", "plot", "-e", "relu(1)", "-o", "a.png", status=2)
        self.assert_refused("one picture", *plot, "--layers", "--inputs", "1", status=2)
        self.assert_refused("two that differ", *plot, "--inputs", "1,1", status=2)
        self.assert_refused("names input 3", *plot, "--inputs", "3")
        self.assert_refused("names output 3", *plot, "--component", "3")
        self.assert_refused("--samples", *plot, "--samples", "1025")
        self.assert_refused("--at", *plot, "--at", "1")
        self.assert_refused("list of 2 to", *plot, "--sweep", "d=3")
        self.assertEqual(self.files(), {})


if __name__ == "__main__":
    unittest.main()
