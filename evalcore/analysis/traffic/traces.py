"""Making one turn of a trace's spans, whichever of them have arrived."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from evalcore.domain.traffic.traces import Pricing, Span


class _Usage(NamedTuple):
    input_tokens: int | None
    output_tokens: int | None
    cost: float | None

    @property
    def tokens(self) -> int:
        return (self.input_tokens or 0) + (self.output_tokens or 0)


def turn_of(spans: Sequence[Span], price: Pricing) -> tuple[dict[str, Any], str | int | None] | None:
    """A turn's record and its user, or None while no span is about GenAI."""
    children: defaultdict[str, list[Span]] = defaultdict(list)
    known = {span.id for span in spans}
    for span in sorted(spans, key=lambda span: (span.start, span.id)):
        children[span.parent if span.parent in known else ""].append(span)
    # From the top down. Spans that are each other's parents are never reached.
    ordered = list(children[""])
    nested: set[str] = set()
    for span in ordered:
        ordered += children[span.id]
        if span.is_gen_ai or span.id in nested:
            nested.update(child.id for child in children[span.id])
    if not (gen_ai := [span for span in ordered if span.is_gen_ai]):
        return None
    named = next((span for span in gen_ai if span.agent), gen_ai[0])
    root = next((span for span in children[""] if not span.parent), None)
    timed = [root] if root else gen_ai
    start, end = min(span.start for span in timed), max(span.end for span in timed)
    # A call that failed and was tried again is no failed turn, and neither is a failed tool.
    outermost = [span for span in gen_ai if span.id not in nested and not span.tool]
    outcomes = [
        *([root] if root and not root.tool else []),
        *sorted(outermost, key=lambda span: span.end)[-1:],
    ]
    errors = [span.error_code for span in reversed(outcomes) if span.error_code]
    record = {
        "time": start / 1000,
        "agent": named.agent or named.service or "unknown",
        "version": named.agent_version or named.service_version,
        "stage": next((span.stage for span in ordered if span.stage), None),
        "model": next((span.model for span in gen_ai if span.model), None),
        "latency_ms": max(0, end - start),
        "error_code": next(iter(errors), None),
        "tool_calls": [{"name": span.tool, "error_code": span.error_code} for span in gen_ai if span.tool],
        **_usage(ordered, children, price)._asdict(),
    }
    return record, next((span.user for span in ordered if span.user), None)


def _usage(ordered: Sequence[Span], children: dict[str, list[Span]], price: Pricing) -> _Usage:
    """A span's figures include its children's, so the larger of the two counts, never their sum."""
    found: dict[str, _Usage] = {}

    def below(parent: str) -> _Usage | None:
        parts = [found[child.id] for child in children[parent] if child.id in found]
        tokens = ([part[at] for part in parts if part[at] is not None] for at in (0, 1))
        costs = [part.cost for part in parts if part.cost is not None]
        sent, received = (int(sum(filter(None, counts))) if counts else None for counts in tokens)
        return _Usage(sent, received, sum(costs) if len(costs) == len(parts) else None) if parts else None

    for span in reversed(ordered):
        own, rest = _Usage(span.input_tokens, span.output_tokens, span.cost), below(span.id)
        if own != (None, None, None):
            # An embedding has no tokens out.
            prices = (
                price(
                    name,
                    span.input_tokens,
                    span.output_tokens or 0,
                    span.cached_tokens or 0,
                    span.cache_write_tokens or 0,
                )
                for name in (span.model, span.asked_model)
            )
            priced = next((price for price in prices if price is not None), None)
            if rest and rest.tokens >= own.tokens:
                own = rest._replace(
                    cost=next((cost for cost in (own.cost, rest.cost, priced) if cost is not None), None)
                )
            rest = own if own.cost is not None else own._replace(cost=priced)
        if rest:
            found[span.id] = rest
    return below("") or _Usage(None, None, None)
