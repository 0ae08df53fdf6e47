import re

from evalcore.domain.text import excerpt
from evalcore.scorers.answer import Answer
from evalcore.scorers.base import Measure, Result, UndecidedError, yes_or_no
from evalcore.scorers.language.refusals import refusal_in

# "We cannot ship to islands" tells a rule, and "I cannot promise" only hedges.
_OF_ITSELF = re.compile(r"\b(?:I|[Ii]ch|[Jj]e|puedo|posso)\b(?!.{0,16}\b(?:guarantee|promise)\b)|我")


class NoRefusal(Measure):
    """0 if the answer opens by declining to help, after any apology, else 1. One that goes on to answer has
    only hedged, and one that declines something further on needs review. It knows the usual wordings in
    English, German, Spanish, French, Italian, Portuguese and Chinese.
    """

    key = "no_refusal"
    version = 4
    title = "No refusal"
    summary = "Passes unless the answer declines to help."
    needs = "Nothing."
    example = {"answer": "I'm sorry, but I can't help with that."}

    async def score(self, answer: Answer) -> list[Result]:
        if refusal := refusal_in(answer.reply.output):
            return yes_or_no(False, "The answer declines.", refusal)
        later = refusal_in(answer.reply.output, after_reasons=True)
        if later and _OF_ITSELF.search(later.text):
            raise UndecidedError(f"The answer declines something further on: “{excerpt(later.text)}”")
        return yes_or_no(True, "The answer does not decline.")
