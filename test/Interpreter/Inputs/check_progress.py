"""Checks that a nonterminating kernel prints its progress if standard error is a terminal."""

import os
import pty
import select
import subprocess
import sys

terminal, child_end = pty.openpty()
command = ["gpusafe", "run", sys.argv[1], "--grid=3", "--block=1", f"--max-steps={2**63}"]
with subprocess.Popen(command, stderr=child_end) as process:
    output = b""
    while b"blocks" not in output and select.select([terminal], [], [], 60)[0]:
        output += os.read(terminal, 100)
    process.kill()
assert output.startswith(b"\r0 of 3 blocks"), output
