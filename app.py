"""The composition root: pages, API, access guard and worker. Start it with `streamlit run app.py`."""

import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import import_module
from pathlib import Path

import streamlit as st
from starlette.middleware import Middleware

from evalcore.api.admission import Admission
from evalcore.api.guard import AccessGuard
from evalcore.api.rest import api_routes
from evalcore.api.sign_in import sign_in_routes
from evalcore.ui.common.session import show_unexpected
from evalcore.workspace.environment import sign_in
from evalcore.workspace.keys import own_secret
from evalcore.workspace.served import whole_workspace, workspace_for
from evalcore.workspace.worker import supervised_worker


def warm_up() -> None:
    """The first visit to each page would otherwise wait for its libraries to load."""
    for name in ("evalcore.analysis.comparing.leaderboard", "pandas", "pyarrow"):
        import_module(name)
    import_module("plotly.graph_objects").Figure([{"type": "scatter"}]).to_json()


@asynccontextmanager
async def with_worker(_: st.App) -> AsyncIterator[None]:
    threading.Thread(target=warm_up, daemon=True).start()
    with supervised_worker(whole_workspace().home.path):
        yield


openid = None
if settings := sign_in():
    from evalcore.ui.team.openid import StreamlitOpenId

    openid = StreamlitOpenId(settings, own_secret(whole_workspace().home, "sign-in-cookie-key"))
admission = Admission(whole_workspace, openid)

app = st.App(
    Path(__file__).resolve().parent / "pages" / "navigation.py",
    secrets=openid.secrets if openid else None,
    routes=[*api_routes(workspace_for), *sign_in_routes(admission)],
    middleware=[Middleware(AccessGuard, admission=admission)],
    lifespan=with_worker,
    on_script_error=show_unexpected,
)
