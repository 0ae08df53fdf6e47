"""Where the app's scripts and the sample data are: inside the wheel, or beside the package."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]

ROOT = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent
APP = ROOT / "app.py"
SAMPLES = ROOT / "data" / "samples"
TEMPLATES = ROOT / "data" / "templates"
