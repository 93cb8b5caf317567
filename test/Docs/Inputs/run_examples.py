"""Runs the examples of the manual: those of each page in order, in a directory of its own.

sh                 Each command must succeed, unless its comment says `exits with N`.
text, json         The last `sh` block printed these lines, or this value. `…` stands for anything.
python             It must succeed.
python signatures  The package's functions have these parameters and defaults.
usage              The command's --help has each option.
mlir               It must parse and verify.

A block that starts with `// NAME.EXT` is also saved under that name. One that starts with
`// From PATH` is only compared with that file. What is not run is in NOT_RUN and NOT_BUILT.
"""

import argparse
import ast
import inspect
import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

from pages import list_pages, parse_blocks

ROOT = Path(__file__).resolve().parents[3]

NOT_RUN = {
    r"^\./dev (build|test)\b": "builds the project",
    r"^\./dev bench\b": "takes minutes; only the names of its tables are checked",
    r"^seq .*\| xargs": "tests 100,000 kernels",
    r"bench\.hardware\.prepare|^python3 suite": "test/Hardware runs it, on a mock GPU",
    r"--count \d{3,}|Vectorize/Inputs/check_random": "a long run of what other tests run",
    r"^import gpusafe\.triton": "test/Python runs it, with each release of Triton",
    r"# needs a GPU": "needs a CUDA driver",
}
# Fragments of a host's code. test/Embedding builds whole hosts.
NOT_BUILT = {"c", "c++", "cmake", "ptx", "tablegen"}

DEV = f"""#!/bin/sh
command=$1
shift
case $command in
gpusafe) exec gpusafe "$@" ;;
python)
  export PYTHONPATH=$PWD/build/python${{PYTHONPATH:+:$PYTHONPATH}}
  exec {shlex.quote(sys.executable)} "$@" ;;
*) echo "no rule for ./dev $command" >&2; exit 2 ;;
esac
"""


class ExampleError(Exception):
    pass


def expect_lines(expected, actual):
    """The lines of `expected` must come in `actual` in that order, whatever their indentation."""
    remainder = iter(actual.splitlines())
    for line in expected.splitlines():
        pattern = ".*".join(map(re.escape, line.strip().split("…")))
        if not any(re.fullmatch(pattern, candidate.strip()) for candidate in remainder):
            raise ExampleError(f"no line `{line}` in:\n{actual[-2000:]}")


def matches_json(expected, actual):
    """A list may show only its first elements."""
    if isinstance(expected, dict) and isinstance(actual, dict):
        return expected.keys() == actual.keys() and all(
            matches_json(expected[k], actual[k]) for k in expected
        )
    if isinstance(expected, list) and isinstance(actual, list):
        return len(expected) <= len(actual) and all(map(matches_json, expected, actual))
    return expected in ("…", actual)


def format_parameters(function):
    arguments = function.args
    for argument in ast.walk(arguments):
        if isinstance(argument, ast.arg):
            argument.annotation = None
    return ast.unparse(arguments)


class PageRunner:
    """Runs the examples of one page, in a directory that looks like a built checkout."""

    def __init__(self, directory, build):
        self.directory, self.last_output = directory, ""
        for name in ("bench", "examples", "test"):
            (directory / name).symlink_to(ROOT / name)
        (directory / "build").symlink_to(build)
        (directory / "dev").write_text(DEV)
        (directory / "dev").chmod(0o755)
        # clang includes this header of a whole CUDA toolkit, which the tests' toolkit lacks.
        (directory / "curand_mtgp32_kernel.h").touch()

    def run(self, *command, stdin="", status=0):
        result = subprocess.run(
            command,
            input=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            cwd=self.directory,
            env=os.environ | {"CPATH": str(self.directory)},
        )
        if result.returncode != status:
            raise ExampleError(f"`{command[-1]}` exited with {result.returncode}:\n{result.stdout}")
        return result.stdout

    @staticmethod
    def is_excluded(code):
        for pattern, reason in NOT_RUN.items():
            if re.search(pattern, code):
                print(f"not run: {code.splitlines()[0].split(' #')[0].strip()} ({reason})")
                return True
        return False

    def run_shell(self, text):
        self.last_output = ""
        for command in text.replace("\\\n", "").splitlines():
            if not self.is_excluded(command):
                status_match = re.search(r"# exits with (\d+)", command)
                status = int(status_match[1]) if status_match else 0
                self.last_output += self.run("bash", "-o", "pipefail", "-c", command, status=status)

    def check_usage(self, text):
        help_text = self.run(*text.split()[:2], "--help")
        for option in re.findall(r"--[\w-]+", text):
            if not re.search(rf"{option}[= ]", help_text):
                raise ExampleError(f"--help lacks {option}")

    @staticmethod
    def check_signatures(text):
        import gpusafe

        for signature in re.split(r"\n(?=\w)", text.strip()):
            expected = ast.parse(f"def {signature}: ...").body[0]
            actual = ast.parse(inspect.getsource(getattr(gpusafe, expected.name))).body[0]
            if format_parameters(expected) != format_parameters(actual):
                raise ExampleError(f"{expected.name} takes {format_parameters(actual)}")

    def run_block(self, kind, text):
        first, _, remainder = text.partition("\n")
        if source := re.fullmatch(r"// From (\S+)", first):
            return expect_lines(remainder, (ROOT / source[1]).read_text(encoding="utf-8"))
        if name := re.fullmatch(r"// (\w+\.\w+)", first):
            (self.directory / name[1]).write_text(text, encoding="utf-8")
        match kind:
            case "sh":
                self.run_shell(text)
            case "text":
                expect_lines(text, self.last_output)
            case "json":
                if not matches_json(json.loads(text), json.loads(self.last_output)):
                    raise ExampleError(f"the output is:\n{self.last_output}")
            case "python":
                if not self.is_excluded(text):
                    self.run(sys.executable, "-", stdin=text)
            case "python signatures":
                self.check_signatures(text)
            case "usage":
                self.check_usage(text)
            case "mlir":
                self.run("gpusafe-opt", stdin=text)
            case _ if kind not in NOT_BUILT:
                raise ExampleError(f"no rule for a block of kind `{kind}`")

    def check_bench_options(self, text):
        commands = " ".join(re.findall(r"\./dev bench [^`#\n]*", text))
        if only_options := re.findall(r"--only [\w-]+", commands):
            # --help ends the run, once the options before it have been accepted.
            self.run(sys.executable, "-m", "bench", *" ".join(only_options).split(), "--help")


def find_errors(page, build, directory):
    directory.mkdir(parents=True)
    runner = PageRunner(directory, build)
    for block in parse_blocks(page):
        try:
            runner.run_block(block.kind, block.text)
        except (ExampleError, OSError, SyntaxError, ValueError) as error:
            yield f"{page}:{block.line}: error: {error}"
    try:
        runner.check_bench_options(page.read_text(encoding="utf-8"))
    except ExampleError as error:
        yield f"{page}: error: {error}"


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("build", type=Path)
    parser.add_argument("output_directory", type=Path, help="receives each page's files")
    parser.add_argument("pages", type=Path, nargs="*", default=list_pages(ROOT))
    options = parser.parse_args()
    errors = []
    for page in options.pages:
        directory = options.output_directory.resolve() / page.parent.name / page.stem
        errors += find_errors(page, options.build.resolve(), directory)
    sys.exit("\n".join(errors) or 0)


if __name__ == "__main__":
    main()
