"""Commands that open the app."""

import runpy
import socket
import sys
import threading
import time
from collections.abc import Callable

import click

import evalcore
from evalcore.cli.output import say
from evalcore.domain.errors import InputError

_DEFAULT_PORT = 8501
_PORTS_TRIED = 50


def _server_options(command: Callable[..., None]) -> Callable[..., None]:
    command = click.option("--no-browser", is_flag=True, help="Do not open a browser.")(command)
    command = click.option(
        "--host",
        default="127.0.0.1",
        help="The address to listen on. Beyond loopback, everyone has to sign in.",
    )(command)
    return click.option(
        "--port", type=click.IntRange(1, 65535), help=f"Default: the first free one from {_DEFAULT_PORT}."
    )(command)


@click.command()
@_server_options
def serve(port: int | None, host: str, no_browser: bool) -> None:
    """Open the app."""
    port = _free_port(host, port)
    _serve(evalcore.Workspace(), host, port, no_browser)


@click.command()
@_server_options
def demo(port: int | None, host: str, no_browser: bool) -> None:
    """Open the app with a sample comparison, and run two small local models on sample data."""
    from evalcore.workspace.demo import prepare_demo

    port = _free_port(host, port)
    workspace = evalcore.Workspace()
    prepare_demo(workspace)
    _serve(workspace, host, port, no_browser)


def _is_listening(host: str, port: int) -> bool:
    try:
        socket.create_connection((host, port), timeout=1).close()
    except OSError:
        return False
    return True


def _free_port(host: str, wanted: int | None) -> int:
    from evalcore.api.admission import is_loopback
    from evalcore.workspace.environment import sign_in

    with evalcore.Workspace() as workspace:
        if not (sign_in() or is_loopback(host)) and all(token.only_turns for token in workspace.tokens.all()):
            raise InputError(
                f"On {host}, pages and API need a token, and there is none to sign in with. "
                "Make one with: evalcore token create NAME"
            )
    for port in [wanted] if wanted else range(_DEFAULT_PORT, _DEFAULT_PORT + _PORTS_TRIED):
        if not _is_listening(host, port):
            return port
    raise InputError(f"Port {wanted or _DEFAULT_PORT} is in use. Choose another with --port.")


def _serve(workspace: evalcore.Workspace, host: str, port: int, no_browser: bool) -> None:
    from evalcore.workspace.bundle import APP
    from evalcore.workspace.environment import sign_in

    def announce() -> None:
        while not _is_listening(host, port):
            time.sleep(0.1)
        url = f"http://{f'[{host}]' if ':' in host else host}:{port}"
        url = settings.app_url if (settings := sign_in()) else url
        place = workspace.home.database.place if workspace.home.is_on_server else workspace.home.path
        say(f"Evalcore is at {url} (workspace: {place}). Press Ctrl+C to stop it.")
        if not no_browser:
            import webbrowser

            webbrowser.open(url)

    workspace.close()
    threading.Thread(target=announce, daemon=True).start()
    options = [
        f"--server.address={host}",
        f"--server.port={port}",
        "--server.headless=true",
        "--logger.hideWelcomeMessage=true",
    ]
    sys.argv[1:] = ["run", str(APP), *options]
    runpy.run_module("streamlit", run_name="__main__")
