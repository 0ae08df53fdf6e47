"""HTML from template strings, in which text stays text."""

from collections.abc import Iterable
from string.templatelib import Template

from markupsafe import Markup, escape


def html(*templates: Template) -> Markup:
    """Values are escaped unless they are markup. None and False are left out, and lists are joined."""
    return Markup(
        "".join(
            part if isinstance(part, str) else _inserted(part.value, part.format_spec)
            for template in templates
            for part in template
        )
    )


def _inserted(value: object, format_spec: str = "") -> str:
    if value is None or value is False:
        return ""
    if isinstance(value, Iterable) and not (isinstance(value, str) or hasattr(value, "__html__")):
        return "".join(map(_inserted, value))
    return str(escape(format(value, format_spec) if format_spec else value))
