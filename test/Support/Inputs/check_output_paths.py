"""Checks how the commands write their output, on files and links in the working directory."""

import os
import resource
import stat
import subprocess
import tempfile
import threading
from pathlib import Path

import numpy as np

Path("in.mlir").write_text("func.func @f(%out: memref<1xi32>) { return }")
COMPILE = ["gpusafe", "compile", "in.mlir", "--target", "sm_90"]
OLD_TEXT = b"old\n" * 1000


def limit_file_size():
    resource.setrlimit(resource.RLIMIT_FSIZE, (20, 20))


def check_command(command, directory):
    directory.mkdir()
    expected = subprocess.check_output(command)

    def write_output(path, expected_status=0, **options):
        result = subprocess.run([*command, "-o", path], stderr=subprocess.PIPE, **options)
        assert result.returncode == expected_status, result

    for name in ["plain", "%%%", "n" * 255]:
        write_output(directory / name)
        assert (directory / name).read_bytes() == expected

    # A chain of links, first to a missing file and then to an existing one.
    target, link = directory / "target", directory / "link"
    (directory / "middle").symlink_to("target")
    link.symlink_to("middle")
    write_output(link)
    assert link.is_symlink() and target.read_bytes() == expected
    target.write_bytes(OLD_TEXT)
    target.chmod(0o640)
    write_output(link)
    assert link.is_symlink() and target.read_bytes() == expected
    assert stat.S_IMODE(target.stat().st_mode) == 0o640

    target.write_bytes(OLD_TEXT)
    (directory / "hard").hardlink_to(target)
    write_output(directory / "hard", expected_status=2, preexec_fn=limit_file_size)
    assert target.read_bytes() == OLD_TEXT
    write_output(directory / "hard")
    assert target.read_bytes() == expected

    (directory / "loop").symlink_to("loop")
    write_output(directory / "loop", expected_status=2)
    assert (directory / "loop").is_symlink()

    # A named pipe is opened and written, not replaced.
    pipe = directory / "pipe"
    os.mkfifo(pipe)
    writer = threading.Thread(target=write_output, args=[pipe])
    writer.start()
    assert pipe.read_bytes() == expected
    writer.join()
    assert pipe.is_fifo()

    # Standard output on an unlinked file, and on a named one that is appended to.
    stdout_link = directory / "stdout"
    stdout_link.symlink_to("/proc/self/fd/1")
    with (
        tempfile.TemporaryFile(buffering=0, dir=directory) as unlinked,
        (directory / "log").open("a+b", buffering=0) as log,
    ):
        for file in [unlinked, log]:
            file.write(b"before\n")
            write_output(stdout_link, stdout=file)
            file.write(b"after\n")
            file.seek(0)
            assert file.read() == b"before\n" + expected + b"after\n"
    assert stdout_link.is_symlink()
    assert subprocess.check_output([*command, "-o", stdout_link]) == expected
    assert not list(directory.glob(".*"))


check_command(COMPILE, Path("compile%20output"))
check_command(["gpusafe-opt", "in.mlir"], Path("opt%20output"))

temporary_directory = Path("temporary%20files").absolute()
temporary_directory.mkdir()
subprocess.run(
    ["gpusafe", "compile", "in.mlir", "--target", "gfx942", "--emit", "bin", "-o", "out.hsaco"],
    env={**os.environ, "TMPDIR": str(temporary_directory)},
    check=True,
)
assert not list(temporary_directory.iterdir())

np.save("in.npy", np.array([7], np.int32))
subprocess.run(
    ["gpusafe", "run", "in.mlir", "--kernel=f", "--grid=1", "--block=1", "in.npy", "--save=100%"],
    check=True,
)
assert np.load("100%/arg0.npy").tolist() == [7]
