"""usage: expect_input_error.py [--limit-file-size] COMMAND...

Runs a command that must reject its input, and prints its standard error. The exit status must be
2, standard output must be empty, and an existing output file must be unchanged. With
--limit-file-size, no file can grow past 20 bytes. After a failure, the output directory stays in
the working directory.
"""

import resource
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path


def limit_file_size():
    resource.setrlimit(resource.RLIMIT_FSIZE, (20, 20))


has_size_limit = sys.argv[1] == "--limit-file-size"
command = sys.argv[1 + has_size_limit :]
output_directory = Path(tempfile.mkdtemp(prefix="output-", dir="."))
output_path = output_directory / "out"
output_path.write_text("old")
if "-o" not in command and command[1] not in ("check", "run"):
    command += ["-o", output_path]
result = subprocess.run(
    command, capture_output=True, preexec_fn=limit_file_size if has_size_limit else None
)
sys.stdout.buffer.write(result.stderr)
assert (result.returncode, result.stdout) == (2, b""), result
assert output_path.read_text() == "old", f"{command} changed {output_path}"
assert list(output_directory.iterdir()) == [output_path], f"{command} left a temporary file"
shutil.rmtree(output_directory)
