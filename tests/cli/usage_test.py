"""The command line's frame: help, statuses, and the spelling of options."""

import json
import re
import unittest

from harness import NNC, ROOT, CommandTest


class UsageTest(CommandTest):
    def commands(self) -> list[str]:
        return re.findall(r"(?m)^  (\w+)  ", self.nnc("--help").stdout)

    def test_help_and_version(self) -> None:
        names = ["check", "cost", "build", "run", "verify", "limits", "bench", "plot", "lsp"]
        self.assertEqual(self.commands(), names)
        self.assertRegex(self.nnc("--version").stdout, r"^nnc \d+\.\d+\.\d+\n$")
        for name in names:
            self.assertIn(f"usage: nnc {name} ", self.nnc(name, "--help").stdout)
        self.assertEqual(self.nnc("help", "run").stdout, self.nnc("run", "-h").stdout)

    def test_every_option_is_documented(self) -> None:
        manual = (ROOT / "packaging/nnc.1").read_text(encoding="utf-8").replace("\\-", "-")
        page = (ROOT / "docs/command-line.md").read_text(encoding="utf-8")
        for name in self.commands():
            # A command's row leads to its options, on that page or on one of its own.
            own = re.findall(rf"\[`nnc {name}\b.*?`\]\(([\w-]+\.md)\)", page)
            pages = page + "".join((ROOT / "docs" / path).read_text("utf-8") for path in own)
            for option in re.findall(r"(?m)^.{6}(--[\w-]+)", self.nnc(name, "--help").stdout):
                with self.subTest(command=name, option=option):
                    self.assertTrue(option in manual, "not in the man page")
                    self.assertTrue(option in pages, "not in the manual")

    def test_wrong_usage_is_status_2(self) -> None:
        relu = ("-e", "relu(1)")
        for words, *arguments in [
            ("usage: nnc COMMAND",),
            ("did you mean 'build'?", "biuld"),
            ("did you mean '--tolerance'?", "run", *relu, "--tolerence", "1"),
            ("unknown option '--json'", "run", *relu, "--json"),
            ("no target", "build", "-o", "x.o"),
            ("no output", "build", *relu),
            ("no points", "run", *relu),
            ("must end in", "build", *relu, "-o", "x.exe"),
            ("holds no code", "build", *relu, "-o", "x.onnx", "--cpu", "native"),
            ("unexpected argument 'f.nn'", "build", *relu, "f.nn", "-o", "x.o"),
            ("unexpected argument 'p.csv'", "run", *relu, "--at", "1", "p.csv"),
            ("-D takes NAME=EXPR", "run", *relu, "-D", "n"),
            ("--at", "run", *relu, "--at"),
            ("f64 or f32", "run", *relu, "--at", "1", "--io", "f16"),
            ("positive number", "run", *relu, "--at", "1", "--tolerance", "0"),
            ("positive number", "run", *relu, "--at", "1", "--tolerance", "nan"),
            ("from 1 to 1024", "run", *relu, "--at", "1", "--threads", "1025"),
            ("from 1 to 1024", "run", *relu, "--at", "1", "--threads", "0"),
            ("z80", "build", *relu, "-o", "x.o", "--cpu", "z80"),
        ]:
            with self.subTest(arguments=arguments):
                self.assert_refused(words, *arguments, status=2)
        self.assertEqual(self.files(), {})

    def test_option_forms(self) -> None:
        self.write("-f.nn", "export net f(c: real = 1) = affine([[c]])")
        for binding in [("-Dc=3",), ("-D", "c=3"), ("--define=c=3",), ("--define", "c = 1 + 2")]:
            self.assertEqual(self.nnc("run", *binding, "--at", "-2", "--", "-f.nn").stdout, "-6\n")

    def test_expression_is_utf8_in_any_locale(self) -> None:
        self.environment["LC_ALL"] = "C"
        self.assertEqual(self.nnc("run", "-e", "-relu(1) • eye(1)", "--at=1").stdout, "-1\n")

    def test_bench(self) -> None:
        done = self.nnc("bench", "-e", "relu(2)", "--name", "r", "--json", "--batch", "100")
        [result] = json.loads(done.stdout)
        self.assertEqual((result["name"], result["batches"][0]["rows"]), ("r", 100))
        self.assertGreater(result["point_ns"], 0)
        self.assert_refused("holds 33554432", "bench", "-e", "relu(2)", "--batch", "33554433")

    def test_completion(self) -> None:
        def complete(*words: str) -> list[str]:
            script = (
                'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1));'
                '_nnc "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}"'
            )
            completion = str(ROOT / "packaging/completion/nnc.bash")
            return self.call("bash", "-c", script, completion, NNC, *words).stdout.split()

        self.assertEqual(complete("b"), ["build", "bench"])
        self.assertEqual(complete("build", "--de"), ["--define", "--depfile"])
        self.assertEqual(complete("run", "--io", ""), ["f64", "f32"])

    def test_editor_grammar_knows_every_keyword(self) -> None:
        lexer = (ROOT / "grammar/lexer.l").read_text(encoding="utf-8")
        keywords = re.findall(r"(?m)^([a-z]+) +return TOKEN_", lexer)
        grammar = json.loads((ROOT / "packaging/editors/nn.tmLanguage.json").read_bytes())
        self.assertIn("approximates", keywords)
        for keyword in keywords:
            found = [rule for rule in grammar["patterns"] if re.fullmatch(rule["match"], keyword)]
            self.assertTrue(found, keyword)


if __name__ == "__main__":
    unittest.main()
