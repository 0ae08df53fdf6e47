"""`with_pydantic_evals.py URL CASES [AT_ONCE]` prints how many pass."""

import json
import sys
from pathlib import Path

from openai import AsyncOpenAI
from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import EqualsExpected

url, file, *at_once = sys.argv[1:]
client = AsyncOpenAI(base_url=url, api_key="none")


async def answer(text: str) -> str | None:
    reply = await client.chat.completions.create(
        model="stand-in", messages=[{"role": "user", "content": text}]
    )
    return reply.choices[0].message.content


cases = [
    Case(inputs=row["input"], expected_output=row["expected"]) for row in json.loads(Path(file).read_text())
]
report = Dataset(name="cases", cases=cases, evaluators=[EqualsExpected()]).evaluate_sync(
    answer, max_concurrency=int(at_once[0]) if at_once else None, progress=False
)
print(sum(case.assertions["EqualsExpected"].value for case in report.cases))
