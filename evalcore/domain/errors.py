"""Errors whose text is written for the user: it names the cause and, where there is one, the remedy."""


class EvalcoreError(Exception):
    """The base of every error that is shown without a traceback."""

    def __init__(self, message: str = "", *, option: str = "") -> None:
        """`option` is the command's option that settles it."""
        super().__init__(message)
        self.option = option


class InputError(EvalcoreError):
    """Something the user gave cannot be used. Nothing was stored."""


class NotFoundError(InputError):
    """A name or id matches nothing in the workspace."""


class ConflictError(InputError):
    """The record changed elsewhere since it was read."""


class LossError(InputError):
    """It would delete what people entered, which has to be confirmed."""


class AccessError(EvalcoreError):
    """The member's rights do not cover it. Nothing was changed."""


class CallError(EvalcoreError):
    """One call failed for good. Its conversation becomes an error and the run goes on."""


class RejectedError(CallError):
    """The server would not take the request as it stands."""


class UnansweredError(CallError):
    """A reply came, and held no answer."""


class FatalCallError(CallError):
    """No further call can succeed (a bad key, an exhausted quota), so the run stops."""


class BudgetError(FatalCallError):
    """The next call could exceed the round's budget, so the run pauses."""


class JudgeError(CallError):
    """A judge was paid for and gave no usable ruling."""

    def __init__(self, message: str, cost: float | None) -> None:
        super().__init__(message)
        self.cost = cost


class UnreadableJudgeReplyError(JudgeError):
    """The judge answered, but not as it was asked to."""


class StorageError(EvalcoreError):
    """The workspace cannot be read or written just now. What it held before is intact."""


class OutageError(StorageError):
    """The database's server is away, which usually passes by itself."""


def cause_text(error: Exception) -> str:
    """Other errors than ours are not written for the user, and say little without their type."""
    return str(error) if isinstance(error, EvalcoreError) else f"{type(error).__name__}: {error}"
