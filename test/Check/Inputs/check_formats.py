"""Checks JSON and SARIF, on a file whose name needs escaping in both.

usage: check_formats.py SOURCE OUTPUT_DIRECTORY
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote

source, output_directory = map(Path, sys.argv[1:])
output_directory.mkdir(exist_ok=True)
name = 'a "naïve" #1 100%.mlir'
shutil.copy(source, output_directory / name)


def run_check(output_format, *paths):
    command = ["gpusafe", "check", f"--format={output_format}", *paths]
    process = subprocess.run(command, cwd=output_directory, capture_output=True)
    return process.returncode, json.loads(process.stdout)


# A file that is passed twice has no duplicate findings.
status, document = run_check("json", name, name)
assert status == 1
assert document["files"][0] == {
    "path": name,
    "kernels": [{"name": "accept_divergent_barrier", "collectives": 3}],
}
assert len(document["findings"]) == 3
first = document["findings"][0]
assert (first["rule"], first["severity"]) == ("divergent-collective", "error")
assert first["location"] == {"file": name, "line": 16, "column": 7}
assert first["branch"] == {"file": name, "line": 15, "column": 5}
assert first["kernels"] == ["accept_divergent_barrier"]
assert [note["kind"] for note in first["notes"]] == ["branch", "source", "cure"]

status, document = run_check("sarif", name, "missing.mlir")
assert status == 2
assert document["version"] == "2.1.0"
(run,) = document["runs"]
assert run["invocations"][0]["executionSuccessful"] is False
assert len(run["results"]) == 3
result = run["results"][0]
assert (
    run["tool"]["driver"]["rules"][result["ruleIndex"]]["id"] == result["ruleId"] == first["rule"]
)
assert (result["level"], result["message"]["text"]) == ("error", first["message"])
location = result["locations"][0]["physicalLocation"]
assert location["region"] == {"startLine": 16, "startColumn": 7}
uri = location["artifactLocation"]["uri"]
assert unquote(uri) == name and not set(uri) & set(' "#ï')
assert [related["id"] for related in result["relatedLocations"]] == [0, 1, 2]

# A symbol may hold any bytes, and those that are not UTF-8 are replaced.
escaped_symbol = r'@"a\22b\5C\0A\C3\A9\FF"'
(output_directory / "escaped.mlir").write_text(
    source.read_text().replace("@accept_divergent_barrier", escaped_symbol)
)
names = ['a"b\\\né\ufffd']
assert run_check("json", "escaped.mlir")[1]["findings"][0]["kernels"] == names
assert (
    run_check("sarif", "escaped.mlir")[1]["runs"][0]["results"][0]["properties"]["kernels"] == names
)
