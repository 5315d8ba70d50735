"""The benchmark: `python -m bench --help`."""

import sys
from pathlib import Path

# It shares the tests' PostgreSQL server, file writers and long history.
sys.path.append(str(Path(__file__).resolve().parent.parent / "tests"))
