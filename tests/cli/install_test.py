"""An installed nnc, as its users meet it: through CMake, pkg-config and the C libraries."""

import os
import shutil
import unittest

from harness import BUILD, ROOT, CommandTest


class InstallTest(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        self.prefix = self.folder / "prefix"
        self.call("cmake", "--install", str(BUILD), "--prefix", str(self.prefix))
        [packages] = self.prefix.rglob("pkgconfig")
        self.environment["PKG_CONFIG_PATH"] = str(packages)
        self.environment["LD_LIBRARY_PATH"] = str(packages.parent)

    def test_cmake_rebuilds_when_an_import_or_a_model_changes(self) -> None:
        def change(name: str, text: str) -> None:
            self.write(f"my project/{name}", text)

        def model(factor: int) -> None:
            self.nnc("build", "-e", f"affine([[{factor}]])", "-o", "my project/m.onnx")

        shutil.copytree(ROOT / "examples/cmake", self.folder / "my project")
        self.call("cmake", "-S", "my project", "-B", "example", f"-Dnnc_ROOT={self.prefix}")
        self.call("cmake", "--build", "example")
        self.assertIn("proved bound", self.call("example/volume").stdout)

        change("volume.nn", 'import "part.nn"\nexport net volume = part')
        main = "double x = 1, y; nn_volume(&x, &y); return y;"
        change("main.c", f'#include "volume.h"\nint main(void) {{ {main} }}')
        for generator in ["Ninja", "Unix Makefiles"]:
            change("part.nn", 'net part = load("m.onnx")')
            model(2)
            where = ("-S", "my project", "-B", generator, f"-Dnnc_ROOT={self.prefix}")
            self.call("cmake", "-G", generator, *where)
            for result, edit in [
                (2, lambda: None),
                (3, lambda: model(3)),
                (15, lambda: change("part.nn", 'net part = 5 * load("m.onnx")')),
            ]:
                edit()
                self.call("cmake", "--build", generator)
                self.call(f"{generator}/volume", status=result)
            self.assertNotIn("Compiling", self.call("cmake", "--build", generator).stdout)

    def test_cmake_works_under_a_name_that_make_would_misread(self) -> None:
        folder = "Ann's R&D=5%"
        (self.folder / folder).mkdir()
        self.write(f"{folder}/f.nn", 'import "part.nn"\nexport net f = part')
        self.write(
            f"{folder}/CMakeLists.txt",
            """cmake_minimum_required(VERSION 3.22)
            project(odd C)
            find_package(nnc REQUIRED)
            nnc_add_network(f f.nn)""",
        )
        self.call("cmake", "-S", folder, "-B", f"{folder}/out", f"-Dnnc_ROOT={self.prefix}")
        for width in (1, 2):
            self.write(f"{folder}/part.nn", f"net part = relu({width})")
            built = self.call("cmake", "--build", f"{folder}/out")
            self.assertIn(f"{width} -> {width}", built.stdout + built.stderr)

    def test_cmake_takes_a_domain(self) -> None:
        self.write("f.nn", "export net f = relu(1)")
        self.write("points.csv", "3\n5\n")
        self.write(
            "CMakeLists.txt",
            """cmake_minimum_required(VERSION 3.22)
            project(boxes C)
            find_package(nnc REQUIRED)
            nnc_add_network(listed f.nn DOMAIN "[2, 4]")
            nnc_add_network(sampled f.nn DOMAIN points.csv)""",
        )
        self.call("cmake", "-S", ".", "-B", "out", f"-Dnnc_ROOT={self.prefix}")
        built = self.call("cmake", "--build", "out")
        for box in ("[2, 4]", "[3, 5]"):
            self.assertIn(f"{box} (from --domain)", built.stdout + built.stderr)

    def test_libraries_export_only_their_interfaces(self) -> None:
        for name in ["nnc", "nnrt"]:
            library = os.path.join(self.environment["LD_LIBRARY_PATH"], f"lib{name}.so")
            symbols = self.call("nm", "-D", "--defined-only", "-j", library).stdout.split()
            prefixes = {symbol.split("_")[0] for symbol in symbols if symbol[0] != "_"}
            self.assertEqual(prefixes, {name})
            self.assertEqual("LLVM" in self.call("ldd", library).stdout, name == "nnc")

    def test_pkg_config(self) -> None:
        self.write(
            "main.cpp",
            """#include <nn_runtime.h>
            #include <nnc.h>
            int main() {
                nnc_request request = {};
                request.expression = "affine([[7]])";
                nnc_result *result = nnc_compile(&request);
                double x = 1, y = 0;
                nnrt_run(nnc_network(result), 1, &x, &y, 1);
                nnc_free(result);
                return y;
            }""",
        )
        flags = self.call("pkg-config", "--cflags", "--libs", "nnc", "nnrt").stdout.split()
        self.call("c++", "-Wall", "-Werror", "main.cpp", *flags, "-o", "main")
        self.call("./main", status=7)


if __name__ == "__main__":
    unittest.main()
