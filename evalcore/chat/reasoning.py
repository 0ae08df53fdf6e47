"""Telling a model's reasoning from its answer. Only the answer is scored, or passed on in a conversation."""

import re
from dataclasses import replace

from evalcore.domain.runs.results import REASONING, Reply
from evalcore.domain.text import excerpt

_QUOTED_LENGTH = 500
_NAMES = "think|thinking|thought|reasoning"
# At the start of a line, as an answer may also speak of these tags.
_START = re.compile(rf"(?:^|(?<=[>\]▷]))[ \t]*(?:<(?:{_NAMES})>|\[THINK\]|◁think▷)", re.M | re.I)
_END = re.compile(rf"(?<!`)(?:</(?:{_NAMES})>|\[/THINK\]|◁/think▷)(?!`(?!``))", re.I)


def split(text: str) -> tuple[str, str]:
    """The answer and the reasoning. Reasoning that never ends leaves no answer."""
    has_tag = "<" in text or "[" in text or "◁" in text
    if not has_tag or text.lstrip().startswith(("{", "```")):
        return text, ""
    said, thought, at = [], [], 0
    start, end = _START.search(text), _END.search(text)
    if not (start or end):
        return text, ""
    # Some chat templates write the opening tag themselves, so the reply has only the closing one.
    if end and not (start and start.start() < end.start()):
        opened = re.search(f"<(?:{_NAMES})>", text[: end.start()], re.I)
        said.append(text[: opened.start()] if opened else "")
        thought.append(text[opened.end() if opened else 0 : end.start()])
        at = end.end()
    while start := _START.search(text, at):
        end = _END.search(text, start.end())
        said.append(text[at : start.start()])
        thought.append(text[start.end() : end.start() if end else None])
        at = end.end() if end else len(text)
    return "".join([*said, text[at:]]).strip(), "\n\n".join(filter(None, map(str.strip, thought)))


def separated(reply: Reply, given: str = "") -> Reply:
    """With the reasoning in its text, and any that was `given` beside it, among its extras."""
    answer, found = split(reply.output)
    if answer is reply.output and not given:
        return reply
    extras = reply.extras or {}
    reasoning = "\n\n".join(filter(None, [extras.get(REASONING), given.strip(), found]))
    return replace(
        reply, output=answer, extras=(extras | {REASONING: reasoning} if reasoning else reply.extras)
    )


def why_unanswered(reply: Reply) -> str | None:
    """For a reply that never got to its answer, which is not the same as an empty answer."""
    if reply.output.strip() or reply.tool_calls:
        return None
    thought = (reply.extras or {}).get(REASONING)
    quoted = f" It thought: {excerpt(thought, _QUOTED_LENGTH)}" if thought else ""
    if reply.cut_off:
        return f"The token limit was reached before the answer began. Raise the longest answer.{quoted}"
    return f"The reply has reasoning and no answer.{quoted}" if thought else None
