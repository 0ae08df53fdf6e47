from collections.abc import Iterator, Mapping
from statistics import fmean
from typing import Literal

from pydantic import Field

from evalcore.domain.figures import Unit
from evalcore.domain.metrics.metrics import Figure
from evalcore.domain.runs.summaries import MetricSummary
from evalcore.domain.text import excerpt, name_key, quoted
from evalcore.domain.tracks.requests import as_text
from evalcore.scorers.answer import Answer
from evalcore.scorers.base import MAIN, Measure, NotApplicableError, Result
from evalcore.scorers.structure.call_matching import CallMatch

_POOLED = ("f1_func_calling", "f1_func_names", "avg_recall_keys")
_HANDOVERS = ("", "transferto", "handoffto", "delegateto")


class ToolCalls(Measure):
    """1 if every expected call was made with its expected arguments, no other call was made, and every
    expected sub-agent was used. A case that expects an empty list of calls passes only with none; one
    that says nothing of tools is skipped. In a mission, the expectation covers the whole conversation.

    Calls are paired by name, each once. Among calls of one name, the pairs that agree best are taken, so
    their order does not matter. Further arguments are allowed, at any depth, and an expected call without
    arguments accepts any. `7` equals `"7"` and `7.0`, but not `"007"`; lists keep their order. A sub-agent
    counts as used if the track reports it, or calls a tool of its name, with or without `transfer_to_`,
    `handoff_to_` or `delegate_to_` before it.

    - `f1_func_calling`: Pooled over the run's turns: 2 TP / (2 TP + FP + FN), where a positive is a turn
      with any call.
    - `f1_func_names`: Pooled: 2 × paired calls / (calls made + calls expected).
    - `avg_recall_keys`: Over all expected calls that have arguments: the share of their keys supplied, 0
      for a call that is missing or wrong. Empty where there are none.
    - `argument_similarity`: Over the same calls, the mean for their values: 1 if equal, 0 if missing or a
      wrong number, else the cosine of their counts of letter triples.
    - `tool_order`: With two or more expected calls: the most that came in the expected order / calls
      expected. Calls that a model made in one message have no order.
    - `sub_agents`: Used / expected.
    """

    key = "tool_calls"
    uses = ("case",)
    version = 2
    title = "Tool calls"
    summary = (
        "Passes when the expected tools are called with the expected arguments, and the sub-agents used."
    )
    needs = "Expected tool calls or sub-agents."
    libraries = ("scipy.optimize",)
    example = {
        "expected_calls": '[{"name": "get_weather", "arguments": {"city": "Oslo", "days": 3}}]',
        "calls": '[{"name": "get_weather", "arguments": {"city": "Oslo"}}]',
    }
    known_as = {
        "f1_func_calling": "Calls when it should (F1)",
        "f1_func_names": "Calls the right tool (F1)",
        "avg_recall_keys": "Arguments supplied",
        "argument_similarity": "Likeness of arguments",
        "tool_order": "Calls in order",
        "sub_agents": "Sub-agents used",
    }

    arguments: Literal["values", "keys", "ignore"] = Field(
        default="values",
        title="Arguments to check",
        description="Of those that are expected. Further arguments are always allowed.",
    )
    ordered: bool = Field(
        default=False,
        title="Mind the order",
        description="Calls that were made together may be in any order.",
    )
    allow_extra: bool = Field(
        default=False, title="Allow further calls", description="Except where a case expects no call at all."
    )
    case_sensitive: bool = Field(
        default=False, title="Mind letter case", description="In the values of arguments."
    )

    async def score(self, answer: Answer) -> list[Result]:
        expected, agents = answer.step.expected.tool_calls, answer.step.expected.sub_agents
        if expected is None and not agents:
            raise NotApplicableError("The case expects nothing about tools or sub-agents.")
        faults: list[str] = []
        parts: list[Result] = []
        if agents:
            used = {name_key(call.name) for call in answer.calls}
            used |= {
                name_key(sub_agent)
                for reply in answer.replies
                for sub_agent in (reply.extras or {}).get("sub_agents", ())
            }
            unused = [agent for agent in agents if not used & _spellings(agent)]
            faults += [f"The sub-agent {quoted(unused)} was not used."] if unused else []
            count = len(agents) - len(unused)
            parts.append(Result(count / len(agents), f"{count} of {len(agents)} used.", "sub_agents"))
        if expected is not None:
            handovers = {spelling for agent in agents for spelling in _spellings(agent)} - {
                name_key(call.name) for call in expected
            }
            made = [call for call in answer.calls if name_key(call.name) not in handovers]
            match = CallMatch(expected, made, self.case_sensitive)
            faults += self._faults(match)
            parts += _measured(match, len(expected), len(made))
        right = "As expected." if expected or agents else "No call, as expected."
        return [Result(float(not faults), " ".join(faults) or right), *parts]

    def _faults(self, match: CallMatch) -> Iterator[str]:
        for pair in match.pairs:
            name, made = pair.expected.name, pair.made
            if made is None:
                is_further = any(other.made and other.made.name == name for other in match.pairs)
                arguments = excerpt(as_text(pair.expected.arguments))
                yield (
                    f"A further call of {name} is missing: {arguments}."
                    if is_further
                    else f"{name} was not called."
                )
                continue
            if made.error_code == "invalid_arguments" and self.arguments != "ignore":
                yield f"The arguments of {name} are not valid."
            if pair.missing_keys and self.arguments != "ignore":
                yield f"{name} lacks {quoted(pair.missing_keys)}."
            for key in pair.wrong_keys if self.arguments == "values" else ():
                path, wanted, got = pair.difference(key)
                yield f"{name} has {path} '{excerpt(as_text(got))}', expected '{excerpt(as_text(wanted))}'."
        if match.extra and not (self.allow_extra and match.pairs):
            yield f"Not expected: {quoted(dict.fromkeys(call.name for call in match.extra))}."
        if self.ordered and match.in_order < match.matched:
            yield "The calls are not in the expected order."

    def unit_of(self, part: str) -> Unit:
        return "share" if part in (MAIN, "tool_order", "sub_agents") else "number"

    def figures(self, totals: Mapping[str, MetricSummary]) -> dict[str, Figure]:
        # The pooled three are always there, empty where nothing counts towards them.
        always = {MAIN: totals[MAIN]} | dict.fromkeys(_POOLED, MetricSummary(is_pooled=True))
        found = super().figures(always | dict(totals))
        return found | {part: found[part].but(is_headline=found[part].value is not None) for part in _POOLED}


def _spellings(agent: str) -> set[str]:
    return {prefix + name_key(agent) for prefix in _HANDOVERS}


def _measured(match: CallMatch, expected: int, made: int) -> Iterator[Result]:
    """Each weight is the turn's part of the run's denominator, so the weighted mean is the pooled figure."""
    if expected or made:
        counts = f"{made} made, {expected} expected"
        yield Result(
            float(bool(expected and made)),
            f"{counts}.",
            "f1_func_calling",
            weight=bool(expected) + bool(made),
        )
        share = 2 * match.matched / (made + expected)
        yield Result(share, f"{counts}, {match.matched} matched.", "f1_func_names", weight=made + expected)
    if checked := match.with_arguments:
        recall = fmean(pair.key_recall for pair in checked)
        yield Result(recall, "The share of expected keys supplied.", "avg_recall_keys", weight=len(checked))
        yield Result(
            match.similarity, "How alike the values are.", "argument_similarity", weight=len(checked)
        )
    if expected > 1:
        yield Result(match.in_order / expected, f"{match.in_order} of {expected} in order.", "tool_order")
