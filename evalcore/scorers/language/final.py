"""Where an answer, or a worked solution, gives its final answer."""

import re
from collections.abc import Iterator

from evalcore.parsing.numbers import blanked
from evalcore.scorers.base import Span

_TAGGED = re.compile(r"<((?:final[_ ])?answer)>((?:(?!<\1>).)*?)</\1>", re.I | re.S)
_BOX = re.compile(r"\\(?:boxed|fbox)\s*\{")
_NOUN = r"(?:answer|antwort|respuesta|réponse|risposta|resposta|antwoord|ответ)"
_RIGHT_ONE = r"(?:correct|right|best|closest|final)\ (?:options?|choices?|answers|label|result)"
_LEAD_IN = re.compile(
    rf"""
      \b(?:{_NOUN}|{_RIGHT_ONE})(?:\ \w+){{0,4}}?[*_]*
        \ (?:is|are|ist|lautet|es|est|è|é|(?:would|must|should|will)\ be)\b(?!\ not\b)
    | \b(?:{_NOUN}|{_RIGHT_ONE})(?:\ final\w?|\ correct\w?)?[*_]*\ ?[:：=]
    | ^[#*_ ]*(?:final\ )?{_NOUN}[*_ ]*$
    | 答案(?:是|为|為|[:：])
    | (?-i:^A:)
    | \#\#\#\#(?=\ *(?:[-$€£\d](?!\d*[.)]\ \w)|.*\s*\Z))      # unless it is a heading
    """,
    re.I | re.M | re.X,
)
# What follows a lead-in, to the end of its sentence. A formula may stand on lines of its own.
_STATED = re.compile(r"(?:[\s:：*_]|\\\[|\$\$)*+(.+?)(?:(?<!\b[A-Z])[.!?](?=[\s*])|[。\n]|\Z)", re.S)
# A model that does not stop goes on to invent the next question.
_NEXT_QUESTION = re.compile(r"^[#* ]*(?:Question|Q|Problem) ?\d* ?\**:", re.M)
_BOLD = re.compile(r"\*\*(?=\S)([^*\n]{1,200})\*\*(?!:)(?<!:\*\*)")
_SENTENCE = re.compile(r"\S.*?(?:[.!?](?=\s|\*\*\s)|[。！？]|$)", re.M)
CITATION = re.compile(
    r"(?:(?<=[\w.,;)\]])|(?<=[\w.,;)]\ ))(?<!\bis\ )(?<!\bare\ )\[\^?\d{1,3}(?:[,–-]\ ?\d{1,3})*\^?\]"
)
_ASIDES = re.compile(
    CITATION.pattern
    + r"""
    | 【[^】\n]{1,40}】
    | \((?:see|cf|source|siehe|vgl|ver|voir|p\.|page|section)\b[^()\n]{0,80}\)
    | \b(?:section|chapter|page|step|table|figure|§)\ ?\d+(?:\.\d+)*
    | <<[^<>\n]{1,200}>>|https?://\S+|^[#*\ ]*\d{1,2}[.)](?=\ +\D)   # calculator notes, links, lists
    """,
    re.I | re.M | re.X,
)
_FINISHED = re.compile(r"[.!*]* *\n\s*\n")
_CORRECTS = re.compile(
    r"\b(wait|actually|however|but|correct(ion|ed)|mistake|error|re-?(check|think|consider)\w*|final)\b|\\boxed",
    re.I,
)
_LONG = 400
_LONGEST_BARE_ENDING = 30
_CONCLUDES = re.compile(
    r"\W*(so|thus|therefore|hence|finally|overall|altogether|in (total|all|short|summary|conclusion)"
    r"|also(?= [a-z]+t\b)|daher|somit|insgesamt|por (lo )?tanto|donc|quindi|portanto|dus)\b|所以|因此",
    re.I,
)


class Reading:
    """The parts of a text that may hold its final answer, each with its place."""

    def __init__(self, text: str) -> None:
        next_question = _NEXT_QUESTION.search(text, 1)
        if next_question and any(mark.search(text, 0, next_question.start()) for mark in (_LEAD_IN, _BOX)):
            text = text[: next_question.start()]
        self.whole = Span(blanked(_ASIDES, text))

    def stated(self) -> Iterator[Span]:
        """What the text itself calls its answer, the last first."""
        text = self.whole.text
        yield from (self.whole.part(*tag.span(2)) for tag in reversed(list(_TAGGED.finditer(text))))
        places = [(box.end(), _closing_brace(text, box.end())) for box in _BOX.finditer(text)]
        places += [
            said.span(1)
            for lead in _LEAD_IN.finditer(text)
            if (said := _STATED.match(text, lead.end(), lead.end() + 600))
        ]
        yield from (self.whole.part(*place) for place in sorted(places, reverse=True))

    def final(self, *, is_brief: bool) -> Span | None:
        """What a worked text states as its answer. Unless that `is_brief`, it may go on to the text's end."""
        stated = next(self.stated(), None)
        if stated is None or _TAGGED.search(self.whole.text):
            return stated
        # An answer that opens with "The answer is" has no working to leave out.
        if not re.search(r"[.!?]\s|\n", self.whole.text[: stated.start].strip()):
            return None
        return stated if is_brief else self.whole.part(stated.start)

    def runs_on(self, earlier: Span, later: Span) -> bool:
        """Whether a finished answer is followed by another that neither corrects it nor is called final."""
        between = self.whole.text[earlier.start + len(earlier.text) : later.start]
        return bool(_FINISHED.match(between)) and not _CORRECTS.search(between)

    @property
    def dangles(self) -> bool:
        """Whether it stops where no text ends, even one that does without a last dot."""
        earlier, _, line = self.whole.text.rstrip().rpartition("\n")
        return bool(earlier) and line.endswith((" and", " or", " the", " ="))

    @property
    def breaks_off(self) -> bool:
        """Working that ends in mid-sentence has not come to its result."""
        text = self.whole.text.rstrip()
        line = text.rpartition("\n")[2]
        is_in_a_formula = line.endswith(("=", "+", ",", " *")) or (
            line.startswith("$") and line.count("(") > line.count(")")
        )
        is_in_a_sentence = len(line) > _LONGEST_BARE_ENDING and line[-1] not in ".!?。*)$"
        return self.dangles or (len(text) > _LONG and (is_in_a_formula or is_in_a_sentence))

    def emphasised(self) -> list[Span]:
        """Bold text, but for headings and labels."""
        return [self.whole.part(*bold.span(1)) for bold in _BOLD.finditer(self.whole.text)]

    def sentences(self) -> list[Span]:
        return [self.whole.part(*sentence.span()) for sentence in _SENTENCE.finditer(self.whole.text)]


def concludes(sentence: Span) -> bool:
    return bool(_CONCLUDES.match(sentence.text))


def _closing_brace(text: str, start: int) -> int:
    depth = 1
    for brace in re.finditer("[{}]", text[start : start + 1000]):
        if not (depth := depth + (1 if brace[0] == "{" else -1)):
            return start + brace.start()
    return start
