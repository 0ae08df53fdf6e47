"""Installing the other tools, and giving each tool the same piece of work."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

from platformdirs import user_cache_path

from perf import data
from perf.timing import EVALCORE, Measured, new_workspace, process

PYDANTIC_EVALS, PROMPTFOO, INSPECT = "pydantic-evals==2.86.0", "promptfoo@0.126.0", "inspect-ai==0.3.299"

_INSTALLED = user_cache_path("evalcore-perf")
_SCRIPTS = Path(__file__).resolve().with_name("others")
_NODE = _INSTALLED / "node" / "bin"
_QUIET = {
    "LITELLM_OFFLINE_MODE": "true",
    "LITELLM_LOCAL_MODEL_COST_MAP": "true",
    "LITELLM_MODE": "PRODUCTION",
    "PROMPTFOO_DISABLE_TELEMETRY": "1",
    "PROMPTFOO_DISABLE_UPDATE": "1",
}


class Work(NamedTuple):
    url: str
    cases: Path
    # None leaves it to the tool.
    at_once: int | None


# How long it took, and how many cases passed.
Contender = Callable[[Work], tuple[Measured, int]]


def install() -> None:
    """Each in an environment of its own. promptfoo needs a newer Node.js than Debian has."""
    for package in (PYDANTIC_EVALS, INSPECT):
        _once(
            package,
            [sys.executable, "-m", "venv", _INSTALLED / package],
            [_python(package), "-m", "pip", "install", "--quiet", package, "openai"],
        )
    _once("node", ["micromamba", "create", "-qy", "-p", _NODE.parent, "-c", "conda-forge", "nodejs=26"])
    _once(
        PROMPTFOO,
        [_NODE / "npm", "install", "-g", "--ignore-scripts", "--prefix", _INSTALLED / PROMPTFOO, PROMPTFOO],
    )


def _once(name: str, *commands: list[str | Path]) -> None:
    if not (done := _INSTALLED / f"{name}.installed").exists():
        print(f"Installing {name} in {_INSTALLED}", file=sys.stderr)
        for command in commands:
            subprocess.run(command, check=True, stdout=sys.stderr, env=os.environ | _with_node())
        done.touch()


def _python(package: str) -> Path:
    return _INSTALLED / package / "bin" / "python"


def _with_node() -> dict[str, str]:
    return {"PATH": f"{_NODE}{os.pathsep}{os.environ['PATH']}"}


def _script(python: Path | str, *script: str) -> Contender:
    def run(work: Work) -> tuple[Measured, int]:
        given = [work.url, work.cases.resolve(), *filter(None, [work.at_once])]
        measured = process(python, _SCRIPTS / script[0], *script[1:], *given, settings=_QUIET)
        return measured, int(measured.output)

    return run


def _evalcore(address_key: str, model: str) -> Contender:
    def run(work: Work) -> tuple[Measured, int]:
        new_workspace()
        track = {"model": model, address_key: work.url}
        file = data.benchmark("calls", str(work.cases), [track], concurrency=work.at_once)
        measured = process(*EVALCORE, "run", file, "--json")
        return measured, json.loads(measured.output)["runs"][0]["passed"]

    return run


def promptfoo(work: Work) -> tuple[Measured, int]:
    config = {
        "prompts": ["{{input}}"],
        "providers": [{"id": "openai:chat:stand-in", "config": {"apiBaseUrl": work.url, "apiKey": "none"}}],
        "defaultTest": {"assert": [{"type": "equals", "value": "{{expected}}"}]},
        "tests": [{"vars": case} for case in json.loads(work.cases.read_text())],
    }
    Path("promptfoo.json").write_text(json.dumps(config))
    measured = process(
        *(_INSTALLED / PROMPTFOO / "bin" / "promptfoo", "eval", "-c", "promptfoo.json"),
        *("--no-cache", "--no-table", "--no-progress-bar", *(("-j", work.at_once) if work.at_once else ())),
        settings=_QUIET | _with_node() | {"PROMPTFOO_CONFIG_DIR": str(Path(uuid4().hex).resolve())},
    )
    passed = re.search(r"([\d,]+) passed", measured.output)
    assert passed, measured.output
    return measured, int(passed[1].replace(",", ""))


direct = _evalcore("base_url", "stand-in")
through_litellm = _evalcore("api_base", "openai/stand-in")
bare_aiohttp = _script(sys.executable, "bare_loop.py", "aiohttp")
bare_litellm = _script(sys.executable, "bare_loop.py", "litellm")
pydantic_evals = _script(_python(PYDANTIC_EVALS), "with_pydantic_evals.py")
inspect_ai = _script(_python(INSPECT), "with_inspect.py")
