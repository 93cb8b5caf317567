"""Checks that the stored files have each op, attribute and enum value that TableGen generates.

Usage: check_coverage.py GENERATED_DIRECTORY STORED_FILE...
"""

import re
import sys
from pathlib import Path

generated = "".join(path.read_text() for path in Path(sys.argv[1]).glob("*.inc"))
stored = "".join(Path(path).read_text() for path in sys.argv[2:])

expected_names = set(re.findall(r'"(gpusafe\.\w+)"', generated))
for enum, value in re.findall(r'case (\w+)::\w+: return "(\w+)";', generated):
    expected_names.add(f"gpusafe.{enum.lower()}<{value}>")
assert {"gpusafe.shli", "gpusafe.collective", "gpusafe.scope<grid>"} <= expected_names

stored_names = set(re.findall(r"gpusafe\.\w+", stored) + re.findall(r"gpusafe\.\w+<\w+>", stored))
assert expected_names <= stored_names, f"no stored file has {expected_names - stored_names}"
