"""Prints the tables of docs/performance.md: `python -m perf [PART...]`, on Linux."""

import compileall
import os
import sys
import tempfile
from contextlib import chdir
from importlib import import_module
from pathlib import Path

PARTS = (
    "demo",
    "agreement",
    "alerts",
    "deciding",
    "explaining",
    "documents",
    "peers",
    "pacing",
    "scale",
    "pages",
    "traffic",
    "local_models",
    "features",
    "postgres",
)

if unknown := set(sys.argv[1:]) - set(PARTS):
    sys.exit(f"There is no part '{unknown.pop()}'. There are: {', '.join(PARTS)}.")
# Without stored bytecode, imports take twice as long.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
compileall.compile_dir(Path(__file__).resolve().parents[1] / "evalcore", quiet=1)
for part in [import_module(f"perf.{name}") for name in sys.argv[1:] or PARTS]:
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        part.main()
