"""Templates: `{name}` placeholders, filled in one pass."""

import re
from collections.abc import Callable

# A name has a letter and no outer space, so JSON and `x{3}` are left alone. So is `{{name}}`.
_NAME = r"(?=[\w .\-]*[^\W\d_])\w(?:[\w .\-]*\w)?"
BRACES = re.compile(rf"\{{\{{ *(?P<doubled>{_NAME}) *\}}\}}|\{{(?P<name>{_NAME})\}}")


def placeholders(template: str) -> list[str]:
    return [match["name"] for match in BRACES.finditer(template) if match["name"]]


def doubled(template: str) -> list[str]:
    """The names in double braces, which are no placeholders here but are in other tools."""
    return [match["doubled"] for match in BRACES.finditer(template) if match["doubled"]]


def fill(template: str, value_of: Callable[[str], str]) -> str:
    return BRACES.sub(lambda match: value_of(match["name"]) if match["name"] else match[0], template)
