"""Retrieved passages as ranked cards."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence

from markupsafe import Markup

from evalcore.display import parts
from evalcore.display.answers import plain_html
from evalcore.display.differences import with_spans
from evalcore.display.markup import html
from evalcore.domain.runs.retrieved import Passage
from evalcore.domain.text import FIGURE, excerpt
from evalcore.scorers.base import Span
from evalcore.scorers.language.passages import Passages
from evalcore.scorers.language.sentences import sentences_of

# Of a claim's wording: in all its evidence, and in each sentence, which else shares only common words.
_LEAST_COVER, _LEAST_OWN_COVER = 0.4, 0.3
_MOST_SENTENCES, _OPEN_CARDS = 40, 5


def passage_cards(passages: Sequence[Passage], expected_ranks: Collection[int], answer: str) -> Markup:
    """What each sentence of the answer rests on is marked, by the wording that they share."""
    context, rests_on = Passages([passage.text for passage in passages]), defaultdict(list)
    for sentence in sentences_of(answer)[:_MOST_SENTENCES]:
        places, share = context.cover(sentence)
        # A sentence in its own words still has its source's figures.
        figures = set(FIGURE.findall(sentence))
        has_figures = places and figures and figures <= set(FIGURE.findall(context.sentences[places[0]]))
        close = [at for at in places if context.share_in(at, sentence) >= _LEAST_OWN_COVER]
        for place in close if close and share >= _LEAST_COVER else places[:1] if has_figures else ():
            rests_on[context.sentences[place]].append(sentence)

    def card(rank: int, passage: Passage) -> Markup:
        found = {own: span for own in rests_on if (span := _place(own, passage.text))}
        claims = dict.fromkeys(claim for own in found for claim in rests_on[own])
        name = " · ".join(filter(None, [passage.id, passage.document]))
        badge = parts.badge("✓ Expected", "good") if rank in expected_ranks else None
        return html(
            t'<div class="ec-passage"><div class="ec-line"><b>{rank}</b>'
            t'<span class="ec-sub">{name}</span>{badge}</div>'
            t"{passage.text and plain_html(with_spans(passage.text, found.values()))}"
            t"{(parts.note(f'Evidence for “{excerpt(claim, 90)}”') for claim in claims)}</div>"
        )

    cards = [card(rank, passage) for rank, passage in enumerate(passages, 1)]
    shown = max(_OPEN_CARDS, 0, *expected_ranks)
    more = cards[shown:] and html(
        t'<details><summary class="ec-sub">{len(cards) - shown} more</summary>{cards[shown:]}</details>'
    )
    listed = cards[:shown] or parts.note("Nothing was retrieved.")
    return html(t'<div><div class="ec-label">Retrieved context</div>{listed}{more}</div>')


def _place(sentence: str, text: str) -> Span | None:
    """A sentence has lost its line breaks and its marks of emphasis."""
    found = re.search(r"[\s*`]+".join(map(re.escape, sentence.split())), text)
    return Span(found[0], found.start()) if found else None
