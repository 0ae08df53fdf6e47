"""What every start of the app would load. See forked.py."""

import gc
import inspect
from importlib import import_module
from tempfile import TemporaryDirectory

for name in (
    "aiohttp",
    "evalcore.analysis.comparing.leaderboard",
    "evalcore.api.rest",
    "evalcore.models.http",
    "evalcore.workspace.alerts.keeping_up",
    "evalcore.workspace.worker",
    "pandas",
    "pyarrow",
    "streamlit.web.cli",
    "streamlit.web.server.starlette.starlette_app",
    "uvicorn",
):
    import_module(name)
import_module("plotly.graph_objects").Figure([{"type": "scatter"}]).to_json()
import_module("evalcore.scorers").catalogue()
import_module("tests.only_once").compile_statements()
import_module("tests.only_once").scan_for_components()
# Using a workspace builds the validators and compiles the statements.
with TemporaryDirectory() as folder, import_module("evalcore").Workspace(folder) as workspace:
    workspace.cases.append("d", [{"input": "q", "expected": "a", "said": "a"}])
    workspace.run(
        {"name": "b", "dataset": {"name": "d"}, "tracks": [{"recorded": "said"}], "metrics": "exact_match"}
    )
# Streamlit does this before it first draws, which looks up the file of each module that is new by then.
inspect.getmodule(compile("", "<none>", "exec"))
gc.freeze()
