"""Whether an answer says what an expected one does."""

import re
from collections.abc import Sequence

from evalcore.domain.text import excerpt
from evalcore.parsing.addresses import addresses_in, lacking_address, rival_of
from evalcore.parsing.dates import days_meant
from evalcore.parsing.languages import ENGLISH, language_of
from evalcore.scorers.answer import Services
from evalcore.scorers.base import Span
from evalcore.scorers.language import conflicts, mentions, stance
from evalcore.scorers.language.evidence import (
    UNSURE_FAIL,
    UNSURE_PASS,
    Features,
    Finding,
    Index,
    log_odds,
    overlap,
    weighed,
)
from evalcore.scorers.language.figures import (
    alternative_figure,
    by_figures,
    chance_beside_free,
    is_within_decades,
    respelled,
    without_what_is_converted,
)
from evalcore.scorers.language.final import CITATION, Reading, concludes
from evalcore.scorers.language.formulas import lacks_formula
from evalcore.scorers.language.offered import options_named, options_with
from evalcore.scorers.language.other_languages import matched
from evalcore.scorers.language.sentences import sentences_of
from evalcore.scorers.language.words import Word, Words, meaning_of, words_of
from evalcore.scorers.meaning.embedding import EMBEDDING_MODEL

_VERBS = re.compile(
    r"\b(is|are|was|were|be|has|have|do|does|can|cannot|(?-i:may)|must|will|should|not|you|we)\b|n['’]t\b",
    re.I,
)
_ASIDE = re.compile(r"\([^()]*\)")
_DOES_NOT_KNOW = re.compile(r"I do ?n[o'’]t know\.?", re.I)
_BECAUSE = re.compile(r",? because |, (?:since|as) ")
_ASKS_WHY = re.compile(r"\b(?:why|explain|reasons?|grounds?)\b", re.I)
_OPERATION = re.compile(r"\d ?[a-z]{0,3} ?[-+*×x/÷] ?\$?\d")
_DENIAL_OR_SECOND_RESULT = re.compile(r"\bnot\b|n['’]t\b|=[^=]{1,40}?(?:[,;] |\b(?:or|and|but)\b)")
_WHOLE_ANSWER = 400
_SAME_WORDS = 0.6
_LONGEST_FACT = 6
_MOST_SENTENCES = 20
_GUESSES = re.compile(
    r"(?:[A-Z][\w.'’-]*+ ?){1,4}+(?:, (?:[A-Z][\w.'’-]*+ ?){1,4}+){1,9},? ?or (?:[A-Z][\w.'’-]*+ ?){1,4}"
)
_LONGEST_QUESTION, _FEWEST_TO_TELL = 300, 4


async def match(question: str, accepted: Sequence[str], answer: str, services: Services) -> Finding:
    """Against the accepted answer that it comes closest to."""
    lacking = [address for text in accepted if (address := lacking_address(text, answer))]
    lacks_all = len(lacking) == len(accepted)
    if (
        lacks_all
        and (rival := rival_of(lacking[0], answer))
        and rival not in addresses_in(" ".join([question, *accepted]))
    ):
        return Finding(0.0, f"The answer has '{rival}' where '{lacking[0]}' is expected.")
    finding = await _matched(question, accepted, answer, services)
    if finding.chance < UNSURE_FAIL and any(is_within_decades(text, answer, question) for text in accepted):
        return Finding(UNSURE_FAIL, "The answer names years of the expected decades, but not the decades.")
    if finding.is_unsure and _DOES_NOT_KNOW.fullmatch(answer.strip()):
        return Finding(UNSURE_FAIL, "The answer only says that it does not know.")
    if finding.chance > UNSURE_PASS and lacks_all:
        return Finding(UNSURE_FAIL, f"The answer does not give '{lacking[0]}'.")
    if (
        finding.chance > UNSURE_FAIL
        and (most := chance_beside_free(question, accepted[0], answer)) < finding.chance
    ):
        return Finding(most, "The answer also says that it is free.")
    if finding.chance > UNSURE_FAIL and all(lacks_formula(text, answer) for text in accepted):
        return Finding(UNSURE_FAIL, f"The answer does not have '{excerpt(accepted[0])}' in that form.")
    return finding


async def _matched(question: str, accepted: Sequence[str], answer: str, services: Services) -> Finding:
    # The case decides, as a model may answer a German question in English.
    language = language_of(question, *accepted[:3])
    if language == ENGLISH or len(question.split()) < _FEWEST_TO_TELL:
        language = language_of(question, answer, *accepted[:3])
    if not any("[" in text for text in accepted):
        answer = CITATION.sub("", answer)
    for text in accepted:
        question, answer = without_what_is_converted(question, text, answer, language)
        answer = respelled(answer, text, language)
    by_figure = [by_figures(question, text, answer, language) for text in accepted]
    if all(by_figure) or any(finding and finding.chance for finding in by_figure):
        return max(filter(None, by_figure), key=lambda finding: finding.chance)
    if not (sentences := sentences_of(answer)):
        return Finding(float(answer in accepted), "The answer has no words.")
    # The figures of a calculation are no rivals of the result that it ends with.
    for text in accepted if (result := _calculated(sentences)) else ():
        if (finding := by_figures(question, text, result, language)) and finding.chance == 1:
            return finding
    # A question with a long text before it ends with what is asked.
    question = " ".join(sentences_of(question)[-3:])[-_LONGEST_QUESTION:]
    if language != ENGLISH:
        others = [await matched(question, text, sentences, language, services) for text in accepted]
        return max(others, key=lambda finding: finding.chance)
    sentences = _bearing_on(accepted, sentences)
    checker = _Checker(question, sentences, _words_in(sentences), services)
    phrases = [text for text in accepted if not is_statement(text)]
    findings = [_held_back(await checker.phrase(phrases), question, phrases, answer)] if phrases else []
    for statement in (text for text in accepted if is_statement(text)):
        if not any(finding.chance == 1 for finding in findings):
            findings.append(await checker.statement(statement))
    return max(findings, key=lambda finding: finding.chance)


def _calculated(sentences: Sequence[str]) -> str:
    """The result, if the answer is one calculation or concludes with one. Otherwise empty."""
    working, _, result = sentences[-1].rpartition("=")
    is_conclusion = len(sentences) == 1 or concludes(Span(working))
    return (
        result
        if is_conclusion and _OPERATION.search(working) and not _DENIAL_OR_SECOND_RESULT.search(working)
        else ""
    )


def _held_back(finding: Finding, question: str, phrases: Sequence[str], answer: str) -> Finding:
    """By what the model overlooks: rivals of the expected words, and a date that can be read two ways."""
    expected, most, reason = phrases[0].strip(), 1.0, ""
    if expected.casefold() in question.casefold() and Reading(answer).breaks_off:
        most, reason = UNSURE_FAIL, f"The answer breaks off, and the question has '{excerpt(expected)}' too."
    elif len(days_meant(expected)) > 1 and expected not in answer:
        most, reason = UNSURE_PASS, f"'{expected}' does not say whether the day or the month comes first."
    elif rival := mentions.rival_ordinal(*map(words_of, (expected, answer, question))):
        most, reason = UNSURE_PASS, f"The answer has '{rival.written}' too."
    elif subject := mentions.rival_subject(question, phrases, answer):
        most, reason = UNSURE_FAIL, f"The answer seems to give '{subject}'."
    elif other := alternative_figure(expected, answer):
        most, reason = UNSURE_FAIL, f"The answer offers '{other}' too."
    elif further := mentions.further_item(expected, answer):
        most, reason = UNSURE_PASS, f"The answer lists '{further}' too."
    elif options := options_with(expected, question):
        named, accepted = options_named(options, answer), [phrase.casefold() for phrase in phrases]
        if rivals := [option for option in named if option not in accepted]:
            most = 0 if rivals == named else UNSURE_FAIL if named[0] in rivals else UNSURE_PASS
            reason = f"The answer names '{rivals[0]}'{' too' * (rivals != named)}."
        elif not named and all(option in answer.casefold() for option in options):
            most, reason = UNSURE_FAIL, "The answer lists the options, and names none by itself."
    return Finding(most, reason) if finding.chance > most else finding


def is_statement(text: str) -> bool:
    """A statement must follow from the answer. A name, a figure or a phrase need only be given."""
    text = _ASIDE.sub("", text).strip()
    length = len(text.split())
    return length >= (3 if _VERBS.search(text) or text.endswith(".") else 8)


def _bearing_on(accepted: Sequence[str], sentences: list[str]) -> list[str]:
    """Of a long answer, its opening, its close and what shares the expected words."""
    if len(sentences) <= _MOST_SENTENCES:
        return sentences
    index, last = Index(sentences), len(sentences) - 1
    claims = [claim for text in accepted for claim in sentences_of(text)]
    places = {0, 1, last - 1, last, *(at for claim in claims for at in index.cover(claim, 3))}
    return [sentences[at] for at in sorted(places)]


def _words_in(sentences: Sequence[str]) -> Words:
    return tuple(word for sentence in sentences for word in (*words_of(sentence), Word(".", "pause", ".")))


class _Checker:
    def __init__(self, question: str, sentences: list[str], said: Words, services: Services) -> None:
        self._question = question
        self._asked = words_of(question)
        self._asked_keys = {word.key for word in self._asked}
        self._sentences = sentences
        self._said = said
        self._services = services

    async def phrase(self, phrases: list[str]) -> Finding:
        stances = {stance.opening(text) for text in phrases if len(text.split()) == 1} - {None}
        if stances:
            given = await stance.taken(self._question, self._sentences, self._services)
            if given is None:
                return Finding(UNSURE_FAIL, "The answer has no plain yes or no.")
            return Finding(float(given in stances), f"The answer says {given}.")
        open_ones: list[str] = []
        refusal = ""
        for text in dict.fromkeys(
            form for phrase in phrases for form in (phrase, _ASIDE.sub(" ", phrase).strip() or phrase)
        ):
            wanted = words_of(text)
            if conflicts.only_negated(wanted, self._said):
                refusal = refusal or f"The answer denies '{excerpt(text)}'."
            elif self._is_one_of_guesses(text, phrases):
                refusal = refusal or f"'{excerpt(text)}' is only one of several guesses."
            elif conflict := self._conflict(wanted):
                refusal = refusal or conflict
            elif self._holds(text, wanted):
                return Finding(1.0, f"The answer gives '{excerpt(text)}'.")
            elif self._lacks_only_the_year(text):
                return Finding(UNSURE_PASS, f"The answer gives '{excerpt(text)}', but not the year.")
            else:
                open_ones.append(text)
        if not open_ones:
            return Finding(0.0, refusal)
        closest = max(open_ones, key=lambda text: (self._recall(words_of(text)), -abs(len(text.split()) - 2)))
        return await self._weighed(closest, f"{self._question} {closest}", "phrase")

    async def statement(self, text: str) -> Finding:
        """Each of its sentences must hold."""
        wanted, given = stance.opening(text), stance.opening(self._sentences[0])
        if wanted and given and wanted != given:
            return Finding(0.0, f"The answer says {given}, and the expected one {wanted}.")
        if wanted and given and self._only_repeats_the_question():
            return Finding(UNSURE_PASS, f"The answer says {given} too, but nothing more.")
        if not wanted and (head := self._without_grounds(text)):
            return Finding(UNSURE_PASS, f"The answer gives '{excerpt(head)}', but not the grounds.")
        claims = [claim for claim in sentences_of(text) if meaning_of(words_of(claim))] or [text]
        if conflict := self._conflict(_words_in(claims)):
            return Finding(0.0, conflict)
        findings = [
            Finding(1.0, "The answer holds the expected one.")
            if self._holds(claim, words_of(claim))
            else await self._weighed(claim, claim, "statement")
            for claim in claims
        ]
        weakest = min(findings, key=lambda finding: finding.chance)
        if not (wanted and given):
            return weakest
        # It agrees on what was asked, so other grounds are no sure fail, and a new figure is no sure pass.
        has_new_figure = conflicts.absent(self._said, words_of(text), self._asked)
        chance = min(max(weakest.chance, UNSURE_FAIL), UNSURE_PASS if has_new_figure else 1)
        return weakest._replace(chance=chance, reason=f"Both say {given}. {weakest.reason}")

    def _without_grounds(self, text: str) -> str | None:
        """What stands before the expected answer's "because", if that is all that is asked and said."""
        head, *grounds = _BECAUSE.split(text, maxsplit=1)
        wanted, said = ([word.key for word in meaning_of(words)] for words in (words_of(head), self._said))
        is_all = grounds and wanted == said and self._holds(head, words_of(head))
        return head if is_all and not _ASKS_WHY.search(self._question) else None

    def _only_repeats_the_question(self) -> bool:
        """As in "No, you cannot fly business class", after its opening yes or no."""
        rest = stance.after_opening(self._sentences[0])
        said = _words_in([rest, *self._sentences[1:]])
        is_denial = any(word.kind == "negation" for word in said)
        agrees = not meaning_of(said) or is_denial == (stance.opening(self._sentences[0]) == "no")
        return agrees and all(word.key in self._asked_keys for word in meaning_of(said))

    def _holds(self, text: str, wanted: Words) -> bool:
        """Whether the answer has the expected words, and nothing about them that a model must weigh."""
        if not meaning_of(wanted):
            # A letter such as the choice "A" is no article, and must stand as it is.
            return re.search(rf"(?<!\w){re.escape(text)}(?!\w)", " ".join(self._sentences)) is not None
        return mentions.is_plainly_given(wanted, self._said, self._asked)

    def _lacks_only_the_year(self, text: str) -> bool:
        if len(days := days_meant(text)) != 1:
            return False
        wanted = words_of(text)
        missing = [word.key for word in conflicts.absent(wanted, self._said)]
        return missing == [str(days[0].year)] and not conflicts.absent(self._said, wanted, self._asked)

    def _is_one_of_guesses(self, text: str, accepted: Sequence[str]) -> bool:
        said, name = " ".join(self._sentences), text.casefold()
        lists = [found[0].casefold() for found in _GUESSES.finditer(said)]
        rivals = [
            names
            for names in lists
            if name in names and sum(other.casefold() in names for other in accepted) == 1
        ]
        return bool(rivals) and said.casefold().count(name) == sum(rival.count(name) for rival in rivals)

    def _conflict(self, wanted: Words) -> str | None:
        if word := conflicts.flipped(self._said, wanted):
            return f"Only one of the two answers negates '{word.written}'."
        changed = conflicts.changed_in_place(wanted, self._said)
        missing = conflicts.absent(wanted, self._said)
        new = conflicts.absent(self._said, wanted, self._asked) if missing else []
        pairs = ((fact, other) for fact in missing for other in new if fact.kind == other.kind)
        if changed := changed or min(pairs, key=lambda pair: pair[0].unit != pair[1].unit, default=None):
            if changed[1].unit and not changed[0].unit and any(word.kind == "month" for word in wanted):
                return f"The answer has '{changed[1].written}' where a date is expected."
            if changed[0].unit and changed[1].unit and changed[0].unit != changed[1].unit:
                return f"The answer does not give '{changed[0].written}', but has '{changed[1].written}'."
            return f"The answer has '{changed[1].written}' where '{changed[0].written}' is expected."
        return None

    def _new(self, words: Words) -> list[Word]:
        """The words that tell more than the question does."""
        return [word for word in meaning_of(words) if word.key not in self._asked_keys] or meaning_of(words)

    def _recall(self, wanted: Words) -> float:
        return overlap(self._new(wanted), self._said)

    def _premise(self, claim: str) -> str:
        if sum(map(len, self._sentences)) <= _WHOLE_ANSWER:
            return " ".join(self._sentences)
        index = Index(self._sentences)
        return index.joined([0, *index.cover(claim, 2)])

    async def _weighed(self, expected: str, hypothesis: str, fit: str) -> Finding:
        wanted, premise = words_of(expected), self._premise(hypothesis)
        premises = [f"{self._question} {premise}"]
        if fit == "statement":
            # Whatever else the answer says tends to distract the model.
            index = Index(self._sentences)
            premises += filter(None, [index.joined(index.cover(expected, 2))])
        inference = max(await self._services.entail([(premise, hypothesis) for premise in premises]))
        recall = self._recall(wanted)
        features: Features = {
            "recall": recall,
            "lacks_fact": float(bool(conflicts.absent(wanted, self._said, self._asked))),
            "negated": float(mentions.is_under_negation(wanted, self._said)),
            "entailment": log_odds(inference.entailment),
            "contradiction": log_odds(inference.contradiction),
        }
        if fit == "statement":
            features["swapped"] = float(conflicts.is_swapped(wanted, self._said))
        else:
            # In a statement, likeness says little: the wrong answers are often the most alike.
            vectors = await self._services.embed(EMBEDDING_MODEL, [premise, expected])
            features |= {
                "any_word": float(recall > 0),
                "precision": overlap(self._new(words_of(premise)), wanted),
                "cosine": float(vectors[0] @ vectors[1]),
            }
        reason = (
            f"It has {recall:.0%} of the key words of '{excerpt(expected)}'. "
            f"A local model finds it {inference.entailment:.0%} likely to say the same, "
            f"and {inference.contradiction:.0%} likely to contradict it."
        )
        finding = weighed(fit, features, reason)
        # The model often errs on an explanation that is put in other words.
        is_reworded = recall < _SAME_WORDS and len(meaning_of(wanted)) > _LONGEST_FACT
        return finding.in_doubt() if is_reworded else finding
