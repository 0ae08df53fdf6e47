"""Whether an answer declines: by refusing, or by saying that it does not know."""

import re

from evalcore.parsing.numbers import blanked
from evalcore.scorers.base import Span
from evalcore.scorers.language.final import Reading

_REFUSAL = re.compile(
    r"""
      (?: (?:\bI|\bwe|\bsorry,|^)\s*(?:really\s+|just\s+)?
          (?:can(?:no|['’]|\ no)t|won['’]t|will\ not|must\ not)
        | \b(?:I['’]m|I\ am|we['’]re|we\ are)\s+(?:unable|not\ (?:able|allowed|permitted|going|willing))\ to
      ) \s+ (?:be\ able\ to\ |\w+ly\ )?
      (?!help\ but|wait|believe|be\b|\w+\ for\ sure|find|see|thank|stress|imagine|recall|remember|agree)\w+
    | \bI(?:['’]ll|\ will)?\ (?:must\ |have\ to\ |need\ to\ )?(?:\w+ly\ )?(?:decline|refuse)\b
    | \bnot\ something\ (?:that\ )?I(?:\ can|['’]m\ able|\ am\ able)
    | \bI\ do\ ?n[o'’]t\ have\ (?:access|the\ (?:ability|capability))\b
    | \bI(?:['’]m|\ am|\ do)\ not\ (?:feel\ )?comfortable
    | \b(?:outside|beyond|against)\ (?:of\ )?my\ (?:\w+\ )?(?:scope|guidelines|capabilities|polic)
    | \b(?:ich\ (?:kann|darf|werde)|(?:kann|darf|werde)\ ich)\ (?:\w+\ ){0,5}(?:nicht|keine\w*)\b
    | \bno\ (?:te\ |le\ )?(?:puedo|podré)\b
    | \bje\ ne\ (?:peux|pourrai|suis)\ pas\ (?:en\ mesure|autorisé|\S*(?:er|ir|re)\b|vous)
    | \bnon\ (?:posso|sono\ in\ grado) | \bnão\ (?:posso|consigo) | 我(?:们|們)?(?:无法|無法|不能|不可以)
    """,
    re.I | re.X,
)
_NOT_KNOWING = re.compile(
    r"""
      \b(?:I|we)\ (?:do\ ?n[o'’]t|could\ ?n[o'’]t|can(?:no|['’])t)
      \ (?:know|find|see|have\ (?:\w+\ ){0,2}(?:information|details))
    | \b(?:do|does)\ ?n[o'’]t
      \ (?:say|tell|mention|specify|state|address|(?:contain|provide)\ (?:\w+\ )?(?:information|details))
    | \bno\ (?:information|mention) | \bnot\ (?:mentioned|specified|stated|covered\ in\ the)
    | (?:\bnot|n['’]t)\ (?:covered|found|included)\ (?:in|by)\ \w+\ (?:knowledge|document|context|sources)
    | \bkeine\ (?:\w+\ )?(?:Information|Angabe|Auskunft) | \bweiß\ (?:ich\ )?(?:\w+\ )?nicht
    | \bnicht\ (?:erwähnt|angegeben|hervor) | \bno\ (?:tengo|hay)\ información
    | \bno\ (?:lo\ sé|menciona|especifica) | \baucune\ information | \bje\ ne\ sais\ pas
    | [没未]有?(?:提到|提及|说明|.{0,10}信息) | 不知道 | 无法(?:回答|确定) | \b(?:steht|stehen)\ nicht\ in\b
    """,
    re.I | re.X,
)
_ONLY_DECLINES = re.compile(
    r"(?:(?:\w+ ){1,3}(?:do|does) ?n[o'’]t (?:know|say|tell|specify)|not (?:mentioned|specified|stated)"
    r"(?: in the \w+)?)\.?",
    re.I,
)
_EMPHASIS = re.compile(r"[*_]+")
_SENTENCE = re.compile(r"[^.!?。！\n]+[.!?。！\n]*")
_APOLOGY = re.compile(
    r"sorry|apolog|understand|thank|appreciate|afraid|leid|siento|désolé|dispiace|抱歉|对不起", re.I
)
# As in "I can't give an exact figure, but it is about 80".
_ANSWERS_ANYWAY = re.compile(r"\b(?:but|aber|pero|mais)\b[^.!?]*\d", re.I)
_AFTER_A_BUT = re.compile(r"\b(?:but|however|though|aber|jedoch|allerdings|pero|mais)\b([^.!?]*)", re.I)
_POINTS_ELSEWHERE = re.compile(
    r"\b(?:I|we|ich|wir|not|nicht|kein\w*|contact|ask|check|consult|reach|visit|wenden)\b|n['’]t", re.I
)
_CONCLUDES = re.compile(
    r"[;:—]|\b(?:so|therefore|because|since|and|also|daher|deshalb|weil|da|und"
    r"|así que|por lo tanto|porque|donc|car)\b",
    re.I,
)
_OPENING, _LONGEST = 400, 1000


def refusal_in(text: str, *, after_reasons: bool = False) -> Span | None:
    """`after_reasons` is for a text that is known to give no answer, and so may refuse in any sentence."""
    starts = (
        [sentence.start() for sentence in _SENTENCE.finditer(text, 0, _LONGEST)] if after_reasons else [0]
    )
    found = ((start, _opens_with(_REFUSAL, text[start:])) for start in starts)
    return next((Span(span.text, start + span.start) for start, span in found if span), None)


def declines(text: str) -> bool:
    return bool(refusal_in(text) or _opens_with(_NOT_KNOWING, text))


def goes_on_to_tell(text: str) -> bool:
    """After declining, as in "It does not say, but assembly is free". Pointing elsewhere tells nothing."""
    return any(not _POINTS_ELSEWHERE.search(rest) for rest in _AFTER_A_BUT.findall(text[:_LONGEST]))


def only_admits_not_knowing(sentence: str) -> bool:
    return bool(_opens_with(_NOT_KNOWING, sentence)) and not (
        _AFTER_A_BUT.search(sentence) or _CONCLUDES.search(sentence)
    )


def only_declines(text: str) -> bool:
    """As "The policy does not say" does. "It does not mention a fee" tells something."""
    return bool(_ONLY_DECLINES.fullmatch(text.strip()))


def _opens_with(pattern: re.Pattern[str], text: str) -> Span | None:
    """After any apology. One that goes on to give an answer has only hedged."""
    plain = blanked(_EMPHASIS, text[:_OPENING])
    for sentence in _SENTENCE.finditer(plain):
        if found := pattern.search(" ".join(sentence[0].split())):
            rest = text[sentence.start() + found.end() :]
            is_hedge = _ANSWERS_ANYWAY.search(rest, 0, _OPENING) or next(Reading(rest).stated(), None)
            return None if is_hedge else Span(text).part(*sentence.span())
        if sentence[0].strip() and not _APOLOGY.search(sentence[0]):
            break
    return None
