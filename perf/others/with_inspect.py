"""`with_inspect.py URL CASES [AT_ONCE]` prints how many pass."""

import sys

import inspect_ai
from inspect_ai.dataset import FieldSpec, json_dataset
from inspect_ai.scorer import exact

url, file, *at_once = sys.argv[1:]
(log,) = inspect_ai.eval(
    inspect_ai.Task(dataset=json_dataset(file, FieldSpec(input="input", target="expected")), scorer=exact()),
    model="openai-api/loopback/stand-in",
    model_base_url=url,
    model_args={"api_key": "none"},
    display="none",
    **({"max_connections": int(at_once[0])} if at_once else {}),
)
(score,) = log.results.scores
print(round(score.metrics["mean"].value * log.results.completed_samples))
