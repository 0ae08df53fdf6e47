"""What a model is asked about failures: their causes, each one's cause, and a better prompt."""

from collections.abc import Sequence

from evalcore.domain.errors import JudgeError
from evalcore.domain.explaining.explanations import OTHER, Cause
from evalcore.domain.metrics.judges import Output
from evalcore.domain.runs.results import Conversation, steps_answered
from evalcore.domain.text import excerpt, shortened, wording
from evalcore.domain.tracks.requests import as_text
from evalcore.domain.tracks.tracks import ModelSpec
from evalcore.scorers.answer import Json, Services
from evalcore.scorers.judges.replies import JudgeReply, messages_for, ruling_of

_MOST_CAUSES = 5
_NO_CAUSE = {"", OTHER, "none", "na", "null", "unused", "notneeded", "notapplicable"}
_LONGEST_TITLE, _LONGEST_DESCRIPTION = 60, 300
# In characters, for a failure that is shown alone and for one among many.
_WHOLE, _BRIEF = 6000, 1200

_PROPOSE = """These answers of one system all failed a test.
Name the few kinds of mistake that explain most of them.
Each must say what went wrong in the answer, not what the question was about, and differ from the others.
Propose none that is known already. Leave the places that you do not need empty.

Known causes: {known}

Failures: {failures}"""
_LABEL = """This answer failed a test. Choose the cause that explains it best, or "other" if none does.

Causes: {causes}

Failure: {failure}"""
_SUGGEST = """A model with this system prompt and prompt gave the answers below, which failed a test.
Propose the smallest edit that would avoid this kind of mistake on other inputs too.
Do not put these inputs or their answers into it.
Keep every name in curly braces as it is, and give both texts whole.

System prompt: {system}

Prompt: {prompt}

Failures: {failures}"""


def described(conversation: Conversation, longest: int = _WHOLE) -> Json:
    at = min(conversation.telling_turn, len(conversation.turns) - 1)
    turn, step = conversation.turns[at], steps_answered(conversation.case, conversation.turns)[at]
    texts = {
        "earlier turns": "\n".join(f"{own.input}\n{own.reply.output}" for own in conversation.turns[:at]),
        "input": turn.input,
        "context": "\n".join([step.context, *(turn.reply.extras or {}).get("context", ())]).strip(),
        "expected": step.expected.text,
        "answer": turn.reply.output,
        "tool calls": conversation.calls_text,
        "why it failed": conversation.reason,
    }
    return {name: shortened(text, longest) for name, text in texts.items() if text}


def briefly(failures: Sequence[Conversation]) -> list[Json]:
    return [described(failure, _BRIEF) for failure in failures]


async def proposed_causes(
    services: Services, judge: ModelSpec, failures: Sequence[Conversation], known: Sequence[Cause]
) -> list[tuple[str, str]]:
    """Their titles and descriptions."""
    places = range(1, _MOST_CAUSES + 1)
    outputs = [
        Output(name=f"{part}_{place}", type="text", description=description)
        for place in places
        for part, description in (
            ("name", "A cause in two to five words."),
            ("meaning", "It in one sentence."),
        )
    ]
    values = {"known": [cause.title for cause in known], "failures": briefly(failures)}
    asked = messages_for(_PROPOSE, values, outputs)
    said = (await ruling_of(services, judge, asked, outputs, is_checked=False)).values
    taken, found = {*_NO_CAUSE, *(wording(cause.title) for cause in known)}, []
    for place in places:
        title, meaning = (as_text(said.get(f"{part}_{place}")) for part in ("name", "meaning"))
        if wording(title := excerpt(title.strip(" ."), _LONGEST_TITLE)) not in taken:
            taken.add(wording(title))
            found.append((title, excerpt(meaning, _LONGEST_DESCRIPTION)))
    return found


async def cause_of(
    services: Services, judge: ModelSpec, failure: Conversation, causes: Sequence[Cause]
) -> tuple[str, str]:
    """The cause's name, and the judge's reason."""
    outputs = [Output(name="cause", type="text", choices=(*(cause.title for cause in causes), OTHER))]
    values = {"causes": {cause.title: cause.description for cause in causes}, "failure": described(failure)}
    reply = await ruling_of(services, judge, messages_for(_LABEL, values, outputs), outputs, is_checked=False)
    names = dict.fromkeys(_NO_CAUSE - {""}, str(OTHER)) | {
        wording(cause.title): cause.name for cause in causes
    }
    if (name := names.get(wording(chosen := as_text(reply.values.get("cause"))))) is None:
        raise JudgeError(f"The judge chose '{excerpt(chosen)}', which is none of the causes.", reply.cost)
    return name, reply.reason


async def suggested_prompts(
    services: Services, model: ModelSpec, system: str, prompt: str, failures: list[Json]
) -> JudgeReply:
    outputs = [
        Output(name="system", type="text", description="The new system prompt."),
        Output(name="prompt", type="text", description="The new prompt."),
    ]
    values = {"system": system, "prompt": prompt, "failures": failures}
    return await ruling_of(services, model, messages_for(_SUGGEST, values, outputs), outputs)
