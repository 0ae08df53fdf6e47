"""Sending a message to a channel, through Apprise."""

import logging
from collections.abc import Callable
from typing import Any
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

from evalcore.domain.alerts.channels import TITLES, ChannelKind
from evalcore.domain.errors import InputError
from evalcore.domain.text import excerpt
from evalcore.domain.value import Value

_SERVICES: dict[ChannelKind, tuple[str, str]] = {
    "slack": ("Slack", "an incoming webhook's, like https://hooks.slack.com/services/…"),
    "teams": (
        "Power Automate",
        "the one that a Teams workflow gives for 'When a webhook request is received'",
    ),
    "email": ("E-Mail", "a mail server, a sender and one or more recipients"),
    "webhook": ("JSON", "one like https://example.org/hook"),
}
_SECONDS = 20


class Mail(Value):
    server: str
    sender: str
    # Separated by commas.
    to: str
    port: int = 587
    user: str = ""
    password: str = ""


def service_address(kind: ChannelKind, given: str | Mail) -> str:
    """As Apprise takes it. No message repeats it, as it is a secret."""
    try:
        address = _mail_address(given) if isinstance(given, Mail) else given.strip()
        address = _webhook_address(address) if kind == "webhook" else address
    except ValueError:
        address = ""
    if not _is_for(_plugin(address), kind):
        raise InputError(f"This is no address for {TITLES[kind]}. It needs {_SERVICES[kind][1]}.")
    return address


def _is_for(plugin: Any, kind: ChannelKind) -> bool:
    return bool(plugin) and str(plugin.service_name).startswith(_SERVICES[kind][0])


def _mail_address(mail: Mail) -> str:
    is_local = mail.server.strip() in ("localhost", "127.0.0.1")
    # Only a relay on this machine is spoken to without TLS.
    mode = "ssl" if mail.port == 465 else "insecure" if is_local else "starttls"
    options = {
        "smtp": mail.server.strip(),
        "from": mail.sender.strip(),
        "to": mail.to,
        "mode": mode,
        "format": "text",
    }
    login = {"user": mail.user.strip(), "pass": mail.password} if mail.user.strip() else {}
    if not all("@" in address for address in (mail.sender, *mail.to.split(","))):
        raise ValueError
    return f"mailto://{quote(mail.server.strip())}:{mail.port}?{urlencode(options | login, quote_via=quote)}"


def _webhook_address(address: str) -> str:
    parts = urlsplit(address)
    if parts.scheme not in ("http", "https"):
        raise ValueError
    # Apprise passes on a parameter whose name begins with a minus, and takes the others for its own.
    query = urlencode(
        [(f"-{name}", value) for name, value in parse_qsl(parts.query, keep_blank_values=True)],
        quote_via=quote,
    )
    return parts._replace(scheme=parts.scheme.replace("http", "json"), query=query).geturl()


def _plugin(address: str) -> Any:
    from apprise import Apprise, AppriseAsset

    # It would write a faulty address into the log.
    logging.getLogger("apprise").propagate = False
    # Without these, messages would name Apprise and load its pictures.
    asset = AppriseAsset(
        app_id="Evalcore", app_desc="Evalcore", app_url="", image_url_mask="", image_url_logo=""
    )
    return Apprise.instantiate(address, asset=asset)


def send(address: str, title: str, text: str, link: str, *, is_good: bool) -> str:
    """Returns why it did not arrive, or nothing."""
    from apprise import Apprise, conversion

    text_to_markdown: Callable[[str], str] = conversion.text_to_markdown
    plugin, body, body_format = _plugin(address), f"{text}\n{link}", "text"
    # Teams reads Markdown. Left to Apprise, the title would not be escaped, and the link would be.
    if _is_for(plugin, "teams"):
        body = f"{text_to_markdown(text)}\n\n[Open in Evalcore]({link})"
        title, body_format = text_to_markdown(title), "markdown"
    said: list[str] = []
    result = Apprise(plugin).notify(
        body,
        title,
        "success" if is_good else "failure",
        body_format=body_format,
        timeout=_SECONDS,
        log_callback=lambda entry, _: said.append(entry.message),
        log_level=logging.WARNING,
    )
    if result:
        return ""
    # Its words may quote a part of the address.
    told = " ".join(said[:1]).replace(urlsplit(address).hostname or "…", "…")
    words = (word for word in told.split() if len(word) < 8 or word.strip(".,:()") not in address)
    return excerpt(" ".join(words), 200) or "It did not answer in time."
