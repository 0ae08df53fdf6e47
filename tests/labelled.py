"""Labelled answers for the local metrics, as cases with a recorded `answer` and the label `right`."""

import csv
import json
from pathlib import Path

_SYSTEMS = ("fid", "gpt35", "chatgpt", "gpt4", "newbing")


def support_style(name):
    lines = (Path(__file__).with_name("data") / f"{name}.jsonl").read_text(encoding="utf-8").splitlines()
    return [json.loads(line) for line in lines]


def evouna(public_data, start, step):
    """Every `step`-th question. The even ones, from 0, are those that the weights are fitted on."""
    entries = json.loads((public_data / "evouna" / "TQ.json").read_bytes())
    return [
        {
            "input": entry["question"],
            "expected": [text for text in entry["golden_answer"].split("/") if text.strip()],
            "answer": str(entry[f"answer_{system}"]),
            "right": bool(entry[f"judge_{system}"]),
        }
        for entry in [entry for entry in entries if not entry["improper"]][start::step]
        for system in _SYSTEMS
        if str(entry[f"answer_{system}"] or "").strip()
    ]


def answer_matching(public_data, start, step):
    """The even rows, from 0, were in view when the rules were written."""
    lines = (public_data / "answer-matching" / "rated.jsonl").read_text(encoding="utf-8").splitlines()
    return [
        {
            "input": row["question_text"],
            "expected": row["answer"],
            "answer": f"<answer>{row['response']}</answer>",
            "right": row["rating_match"] >= 4,
        }
        for row in map(json.loads, lines[start::step])
    ]


def begin(public_data):
    with (public_data / "begin" / "begin_dev_wow.tsv").open(encoding="utf-8", newline="") as file:
        return [
            {
                "input": row["message"].strip() or "(nothing)",
                "context": row["knowledge"],
                "answer": row["response"],
                "right": row["begin_label"].strip() == "Fully attributable",
            }
            for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
        ]


def memerag(public_data, start, step):
    """Each sentence on its own. The even questions, from 0, were in view when the method was chosen."""
    return [
        {
            "input": row["query"],
            "context": [passage["text"] for passage in row["context"]],
            "answer": sentence["sentence"],
            "right": sentence["factuality"] == "Supported",
            "category": language,
        }
        for language in ("en", "de", "es")
        for line in (public_data / "memerag" / f"{language}.jsonl").read_bytes().splitlines()[start::step]
        for row in [json.loads(line)]
        for sentence in row["answer"]
        if sentence["factuality"] in ("Supported", "Not Supported")
    ]
