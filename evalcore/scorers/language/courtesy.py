"""Telling an answer's claims from its manners."""

import re

from evalcore.parsing.addresses import addresses_in
from evalcore.parsing.languages import ENGLISH
from evalcore.scorers.answer import Services
from evalcore.scorers.language import stance
from evalcore.scorers.language.citations import without_citations
from evalcore.scorers.language.refusals import declines, only_admits_not_knowing
from evalcore.scorers.language.sentences import sentences_of
from evalcore.scorers.language.words import meaning_of, words_of
from evalcore.scorers.meaning.embedding import EMBEDDING_MODEL, MULTILINGUAL_MODEL

_CUE = re.compile(
    r"\b(hello|hi|hey|greetings|thanks?|glad|happy to|hope|let (me|us) know|feel free|hesitate|anything else"
    r"|look forward|have an?|questions?|welcome|enjoy|^sure|certainly|of course|absolutely|sorry|no problem"
    r"|good (morning|afternoon|evening|news|luck)|great news|help|assist|just ask|in touch|reach out)\b",
    re.I,
)
# A clause is only manners if it has a cue, and no word from outside this list.
_MANNERS = {
    word.key
    for word in words_of(
        "hello hi hey greetings thanks glad happy hope let know feel hesitate anything else look forward "
        "question welcome enjoy sure certainly course absolutely sorry good morning afternoon evening news "
        "luck great help assist assistance ask please if other further more need like want tell explain "
        "clarify clear things up out reach getting touch writing contacting message detail information "
        "nice lovely wonderful pleasant excellent day today stay trip hear here always again much answer "
        "useful helpful interest patience rest unclear thing many time"
    )
}
# These go on with a few words of any kind, as in "Enjoy your flight".
_OPEN_ENDED = re.compile(
    r"((i['’]m |i am |we['’]re |we are )?(so |very )?sorry (for|about|to "
    r"hear)|(thanks|thank you) for|enjoy your|have a (good|great|nice|lovely|safe)"
    r"|i (completely |totally )?understand (your|how|the)|(i|we) apologi[sz]e "
    r"for|good luck|what an?(?=.*question))( (?!but\b|and\b)[a-z'’]+){1,4}[.!]?",
    re.I,
)
# An offer of more help, unless it carries a statement or a figure along.
_OFFER = re.compile(
    r"(i(['’]m| am|['’]d be| would be|['’]ll be) (always |more than )?(glad|happy|delighted|pleased|here) to"
    r" (help|assist|explain|answer|go over|tell you (more|about))|i can (help|explain|tell you (more|about))"
    r"|(please |just )*(ask (me )?if|let (me|us) know)|(would|do) you (like|want|need) (me|more|any|help))\b"
    r"(?!.*\b(that|and|but|because|which|since)\b)[a-z'’ ]*[.!?]?",
    re.I,
)
_FREE_WORDS = 3
_LEAD_IN = re.compile(
    r"(here(['’]s| is| are)|below (is|are)|(this|that) is what)\b[a-z'’ ]{0,50}[:.]|([a-z]+ ){0,2}[a-z]+:"
    r"|in (short|summary)|to (summari[sz]e|sum up)|please note",
    re.I,
)
# A line that is only a heading, or only in bold without being a sentence.
_HEADING = re.compile(r"^ *(#+ [^\d\n.]{1,40}|\*\*[^\d\n.*]{1,30}\*\*:?) *$(?=\s*\S)", re.M)
# A letter's closing, and the lines of the name below it.
_SIGNATURE = re.compile(
    r"\n[\w ]{0,25}\b(regards|wishes|sincerely|cheers|grü(ß|ss)en?|saludos|atentamente"
    r"|cordialement|saluti|groet(en)?|atenciosamente)\b[,!]? *(\n{1,2}[^\n\d.]{1,40}){0,2}\s*\Z",
    re.I,
)
_SHORT_LIST = re.compile(
    r"^(?P<lead>.{1,500}):\**[ \r]*\n{1,2}"
    r"(?P<items>(?: *(?:[-*•]|\d{1,2}[.)])(?: \S+){1,4}[ \r]*(?:\n|\Z))+)",
    re.M,
)
_ATTRIBUTION = re.compile(r"(according to|based on) the [a-z ]{1,30}", re.I)
_NOT_KNOWING = re.compile(
    r"(i (do not|don['’]t|could not|couldn['’]t|cannot|can['’]t) (know|find|see|(help|assist) with th(at|is))"
    r"|the (provided )?(context|documents?|sources?) (do|does) ?(not|n['’]t) (say|mention|specify))\b"
    r"(?!.*\b(but|however|so)\b)",
    re.I,
)
_USUAL_MANNERS = (
    *("Hello!", "Good morning!", "Dear customer,", "Kind regards"),
    *("Thank you for your question.", "Thank you for contacting us.", "That is a good question."),
    *("I am happy to help you.", "I hope this helps.", "Have a nice day!", "Do not hesitate to ask."),
    *("If you have any further questions, let me know.", "Can I help you with anything else?"),
    *("I am sorry for the inconvenience.", "I understand your frustration.", "Here are the main points:"),
)
_REFERRALS = (
    "Please contact our support team.",
    "I recommend checking the website or contacting customer service.",
    "Please ask someone who can help you with that.",
)
_LIKE_MANNERS, _MOST_WORDS_OF_MANNERS, _MOST_WORDS_OF_A_SALUTATION = 0.6, 14, 5
_CLAUSE = re.compile(r"(.+?)(?:[,:;!—–]\s+|$)")


def claims_of(answer: str) -> list[str]:
    """Its sentences, less citations, headings, greetings, offers of help and admissions of not knowing."""
    text = _SIGNATURE.sub("", _HEADING.sub("", without_citations(answer)))
    claims = map(_without_manners, sentences_of(_SHORT_LIST.sub(_as_sentences, text)))
    return [
        claim
        for claim in claims
        if meaning_of(words_of(stance.after_opening(claim))) and not _NOT_KNOWING.match(claim)
    ]


def _as_sentences(listed: re.Match[str]) -> str:
    """An item of a few words says nothing without the words that lead to it."""
    *before, lead = sentences_of(listed["lead"]) or [""]
    if not _without_manners(f"{lead}:"):
        return listed[0]
    return "\n".join([*before, *(f"{lead}: {item}" for item in sentences_of(listed["items"])), ""])


async def seems_to_claim_nothing(sentence: str, answer: str, language: str, services: Services) -> bool:
    """For manners that `claims_of` has no words for, and a referral after not knowing."""
    words = len(sentence.split())
    if any(map(str.isdigit, sentence)) or addresses_in(sentence):
        return False
    if sentence.endswith(",") and words <= _MOST_WORDS_OF_A_SALUTATION:
        return True
    if only_admits_not_knowing(sentence):
        return True
    if words > _MOST_WORDS_OF_MANNERS:
        return False
    model = EMBEDDING_MODEL if language == ENGLISH else MULTILINGUAL_MODEL
    referrals = _REFERRALS if any(map(declines, sentences_of(answer))) else ()
    own, *usual = await services.embed(model, [sentence, *_USUAL_MANNERS, *referrals])
    return max(float(vector @ own) for vector in usual) >= _LIKE_MANNERS


def _without_manners(sentence: str) -> str:
    if _is_manners(sentence) or _LEAD_IN.fullmatch(sentence):
        return ""
    for clause in _CLAUSE.finditer(sentence):
        if not (
            _is_manners(clause[1])
            or _ATTRIBUTION.fullmatch(clause[1])
            or _LEAD_IN.fullmatch(clause[1])
            or (clause.start() and _LEAD_IN.fullmatch(clause[0]))
        ):
            return sentence[clause.start() :]
    return ""


def _is_manners(text: str) -> bool:
    words = meaning_of(words_of(re.sub(r"\bfeel free\b", "", text, flags=re.I)))
    others = sum(word.key not in _MANNERS and word.kind != "loose" for word in words)
    if _OPEN_ENDED.fullmatch(text) or _OFFER.fullmatch(text):
        return others <= _FREE_WORDS
    return bool(_CUE.search(text)) and not others
