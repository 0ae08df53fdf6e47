"""What every start of the app would load. See forked.py."""

import gc
from importlib import import_module

for name in (
    "evalcore.analysis.board",
    "evalcore.api.rest",
    "evalcore.workspace",
    "pandas",
    "pyarrow",
    "streamlit.web.cli",
    "streamlit.web.server.starlette.starlette_app",
    "uvicorn",
):
    import_module(name)
import_module("plotly.graph_objects").Figure([{"type": "bar"}, {"type": "scatter"}]).to_json()
gc.freeze()
