"""Where alerts are sent."""

from dataclasses import dataclass
from typing import Literal

ChannelKind = Literal["slack", "teams", "email", "webhook"]
TITLES: dict[ChannelKind, str] = {"slack": "Slack", "teams": "Teams", "email": "E-mail", "webhook": "Webhook"}


@dataclass(frozen=True)
class Channel:
    id: int
    name: str
    kind: ChannelKind
    # Its address is in the secrets file, under this name.
    secret_name: str
    # Where its readers reach Evalcore, for the links.
    app_address: str
    # Why the last message did not arrive.
    problem: str
