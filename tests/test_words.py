"""No message of the validation library reaches the user."""

import pytest

from evalcore import InputError
from evalcore.domain.datasets.cases import Case
from evalcore.domain.runs.benchmarks import Settings
from evalcore.domain.tracks.tracks import parse_track
from evalcore.workspace.metrics import metric_spec

JUDGE = {"judge": "m", "prompt": "{response}"}


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda: Case.parse({"steps": []}), "'steps' needs at least 1 entry."),
        (lambda: Case.parse({"steps": [{"input": []}]}), "'input' of entry 1 of 'steps' must be a text."),
        (lambda: Settings.parse({"iterations": 5000}), "'iterations' must be 1,000 or less."),
        (lambda: Settings.parse({"budget": "much"}), "'budget' must be a number."),
        (lambda: parse_track({"model": "m", "tools": 3}), "'tools' must be a list."),
        (lambda: metric_spec("contains", None, {"mode": "x"}), "'mode' must be 'all', 'any' or 'none'."),
        (lambda: metric_spec("judge", "j", JUDGE | {"outputs": []}), "Give the judge at least one variable."),
        (lambda: metric_spec("judge", "j", JUDGE | {"outputs": [{"name": ""}]}), "'outputs' is required."),
    ],
)
def test_a_problem_is_told_in_plain_words(act, message):
    with pytest.raises(InputError) as refusal:
        act()
    assert str(refusal.value).endswith(message)


def test_a_price_is_named_by_its_model(workspace):
    workspace.connections.add("ours", address="http://127.0.0.1:9")
    with pytest.raises(InputError, match=r"^The price of 'm-small': 'input' must be a number\.$"):
        workspace.connections.set_prices("ours", {"m-small": {"input": "cheap", "output": 1}})
