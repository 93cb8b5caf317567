"""Each row of the driver's option table reaches the command line and, through C, Python."""

import re
import subprocess
import sys
import warnings
from pathlib import Path

import pytest
from kernels import BOUNDED, DIVERGENT, SHIFT

import gpusafe
from gpusafe._mlir_libs._gpusafe import Action, OptionKind, get_options

ROWS = [
    pytest.param(action.name.lower(), name, kind, id=f"{action.name.lower()}-{name}")
    for action in Action
    for name, kind, _ in get_options(action)
]
LOOP = """
func.func @square(%data: memref<?xf32>, %n: index) {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  scf.for %i = %zero to %n step %one {
    %x = memref.load %data[%i] : memref<?xf32>
    %y = arith.mulf %x, %x : f32
    memref.store %y, %data[%i] : memref<?xf32>
  }
  return
}
"""


def run_command(*arguments, source=""):
    return subprocess.run(["gpusafe", *arguments], input=source, capture_output=True, text=True)


@pytest.mark.parametrize("command", ["compile", "check", "run"])
def test_command_line_has_every_option(command):
    help_text = run_command(command, "--help-hidden").stdout
    for name, _, _ in get_options(Action[command.upper()]):
        pattern = "-O" if name == "opt-level" else f"--(no-)?{name}"
        assert re.search(rf"^  {pattern}[ =<]", help_text, re.MULTILINE), name


@pytest.mark.parametrize(("function", "name", "kind"), ROWS)
def test_value_reaches_its_parser(function, name, kind):
    required = {} if function == "run" else {"target": "sm_90"}
    options = {**required, name.replace("-", "_"): "" if kind == OptionKind.PATH else "invalid"}
    # An error about a string or a block size describes the value, and the others name the option.
    expected = "invalid" if kind == OptionKind.STRING else f"{name} takes|a block size is"
    source = "define void @f() { ret void }" if name == "llvm-passes" else SHIFT
    with pytest.raises(gpusafe.InputError, match=expected):
        getattr(gpusafe, function)(source, **options)


@pytest.mark.parametrize(("function", "name", "kind"), ROWS)
def test_keyword_has_a_type(function, name, kind):
    stub = (Path(gpusafe.__file__).parent / "_mlir_libs/_options.pyi").read_text()
    fields = stub.split(f"class {function.title()}Options")[1].split("class ")[0]
    is_positional = name in getattr(gpusafe, function).__annotations__
    assert is_positional != (f" {name.replace('-', '_')}: " in fields)


@pytest.mark.parametrize(
    ("source", "target", "options", "flag"),
    [
        (SHIFT, "sm_90", {"opt_level": 0}, "-O0"),
        (SHIFT, "sm_90", {"protect": False}, "--no-protect"),
        (SHIFT, "sm_90", {"locations": True}, "--locations"),
        (DIVERGENT, "sm_90", {"check": False}, "--no-check"),
        (DIVERGENT, "sm_90", {"repair": True}, "--repair"),
        (LOOP, "x86-64-v4", {"fold_tails": False}, "--no-fold-tails"),
    ],
    ids=["opt-level", "protect", "locations", "check", "repair", "fold-tails"],
)
def test_option_changes_the_output_as_on_the_command_line(source, target, options, flag):
    command = ["compile", "-", "--target", target, "--emit", "mlir"]
    expected = run_command(*command, flag, source=source).stdout
    assert expected != run_command(*command, source=source).stdout
    assert gpusafe.compile(source, target, "mlir", **options) == expected.replace(
        "<stdin>", "<string>"
    )


def test_remarks_are_warnings():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        gpusafe.compile(SHIFT, "sm_90", "mlir")
    with pytest.warns(gpusafe.KernelWarning, match="remark.*gpusafe.shli"):
        gpusafe.compile(SHIFT, "sm_90", "mlir", remarks=True)


@pytest.mark.parametrize("thread_jumps", ["none", "all"])
def test_print_after_all_shows_the_selected_passes(thread_jumps, capfd):
    gpusafe.compile(SHIFT, "sm_90", "mlir", print_after_all=True, thread_jumps=thread_jumps)
    dumps = capfd.readouterr().err
    assert "(gpusafe-fold)" in dumps
    assert ("(gpusafe-thread-jumps)" in dumps) == (thread_jumps == "all")


def test_threads(monkeypatch):
    monkeypatch.setenv("GPUSAFE_DEBUG", "driver")
    body = "".join(f"%v{index} = arith.addi %x, %x : i32\n" for index in range(1100))
    source = "".join(
        f"func.func @{name}(%x: i32) attributes {{gpu.kernel}} {{ {body} return }}" for name in "ab"
    )
    script = """
import sys, gpusafe
source = sys.stdin.read()
for threads in 1, 2:
    gpusafe.compile(source, "sm_90", opt_level=0, threads=threads)
"""
    result = subprocess.run(
        [sys.executable, "-c", script], input=source, capture_output=True, text=True, check=True
    )
    assert re.findall(r"jobs on (\d+) threads", result.stderr) == ["2"]


def test_unknown_keyword():
    with pytest.raises(TypeError, match=r"check\(\) got an unexpected keyword argument 'repair'"):
        gpusafe.check(BOUNDED, repair=True)
