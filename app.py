"""The composition root: pages, API, access guard and worker. Start it with `streamlit run app.py`."""

import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import import_module
from pathlib import Path

import streamlit as st
from starlette.middleware import Middleware

from evalcore.api.guard import AccessGuard
from evalcore.api.rest import api_routes
from evalcore.api.sign_in import sign_in_route
from evalcore.domain.tokens import Token
from evalcore.ui.session import show_unexpected, workspace
from evalcore.workspace.worker import supervised_worker


def warm_up() -> None:
    """The first visit to each page would otherwise wait for its libraries to load."""
    for name in ("evalcore.analysis.board", "pandas", "pyarrow"):
        import_module(name)
    import_module("plotly.graph_objects").Figure([{"type": "bar"}, {"type": "scatter"}]).to_json()


@asynccontextmanager
async def with_worker(_: st.App) -> AsyncIterator[None]:
    threading.Thread(target=warm_up, daemon=True).start()
    with supervised_worker(workspace().home.path):
        yield


def find_token(secret: str) -> Token | None:
    return workspace().tokens.find(secret)


app = st.App(
    Path(__file__).resolve().parent / "pages" / "navigation.py",
    routes=[*api_routes(workspace), sign_in_route(find_token)],
    middleware=[Middleware(AccessGuard, find_token=find_token)],
    lifespan=with_worker,
    on_script_error=show_unexpected,
)
