"""Export, then import, gives the same dataset."""

import csv
import io
import unicodedata
import uuid

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalcore.domain.datasets.cases import Case, Expected, Message, Mission, Step, ToolCall
from evalcore.domain.datasets.fields import Field, Schema
from evalcore.workspace.bundle import TEMPLATES

FORMATS = ["json", "csv", "xlsx"]
AWKWARD = [
    "007",
    "NA",
    "1.50",
    "=1+1",
    "'=x",
    "-5",
    "@a",
    "a;b",
    "a\\,b",
    '["a"]',
    '{"a": 1}',
    "x\r\ny",
    " x ",
    "_x000D_",
    "none",
    "Total",
    "<r>x</r>",
    "input",
]

characters = st.text(st.characters(exclude_categories=["Cs"]), min_size=1, max_size=12)
texts = (
    (st.sampled_from(AWKWARD) | characters)
    .map(lambda text: unicodedata.normalize("NFC", text))
    .filter(str.strip)
)
labels = texts.map(lambda text: " ".join(text.split()))
optional = st.just("") | texts
variables = st.dictionaries(
    st.sampled_from(["city", "answer", "title", "a.question", "=x", "__expected"]), texts, max_size=2
)
calls = st.builds(
    ToolCall,
    name=labels,
    arguments=st.dictionaries(labels, texts | st.integers(-9, 9) | st.booleans() | st.none(), max_size=2),
)


def several(values, most=2):
    return st.lists(values, max_size=most, unique=True).map(tuple)


SCHEMA = Schema(
    inputs=(Field(name="question"), Field(name="codes", repeated=True)),
    outputs=(
        Field(name="total", type="number"),
        Field(name="lines", type="items", columns=(Field(name="item name"), Field(name="n", type="number"))),
    ),
)
lines = st.lists(st.fixed_dictionaries({"item name": texts, "n": st.just("02")}), min_size=1, max_size=2)
expectations = st.builds(
    Expected,
    answers=several(texts, 3),
    phrases=several(texts),
    fields=st.fixed_dictionaries({}, optional={"total": st.just("-1.50"), "lines": lines}),
    tool_calls=st.none() | st.lists(calls, max_size=2).map(tuple),
    sub_agents=several(labels),
    generated=several(st.just("answers")),
)


def cases(document):
    rest = {
        "context": optional,
        "expected": expectations,
        "variables": variables,
        "history": st.lists(
            st.builds(Message, role=st.sampled_from(["system", "user", "assistant"]), content=texts),
            max_size=1,
        ).map(tuple),
        "documents": several(st.just(document)),
        "trials": st.just(()) | st.just(({"old": "a"}, {"old": "b"})),
    }
    fields = st.fixed_dictionaries(
        {"question": texts}, optional={"codes": st.lists(texts, min_size=1, max_size=2)}
    )
    steps = st.builds(Step, input=texts, **rest) | st.builds(Step, fields=fields, **rest)
    about = {
        "title": st.just("") | labels,
        "kind": labels,
        "category": labels,
        "tags": several(labels),
        "source": labels,
        "block": st.booleans(),
    }
    scripted = st.builds(Case, steps=st.lists(steps, min_size=1, max_size=3).map(tuple), **about)
    return scripted | st.builds(
        Case, steps=st.tuples(steps), mission=st.builds(Mission, max_turns=st.integers(1, 200)), **about
    )


def assert_round_trip(workspace, write, dataset, file_format):
    path = write(f"export.{file_format}", workspace.datasets.export(dataset, file_format))
    copy = workspace.datasets.import_file(path, uuid.uuid4().hex)
    assert workspace.cases.all(copy) == workspace.cases.all(dataset)
    assert copy.layout.fields == workspace.datasets.get(dataset).layout.fields


@pytest.mark.parametrize("file_format", FORMATS)
@settings(max_examples=60)
@given(data=st.data())
def test_any_dataset(workspace, write, file_format, data):
    document = workspace.documents.add(write("policy.txt", "Be kind."))
    dataset = workspace.datasets.create(uuid.uuid4().hex)
    workspace.cases.set_schema(dataset, SCHEMA)
    for case in data.draw(st.lists(cases(document.id), min_size=1, max_size=3)):
        workspace.cases.add(dataset, case)
    assert_round_trip(workspace, write, dataset, file_format)


@pytest.mark.parametrize("file_format", FORMATS)
@pytest.mark.parametrize("template", sorted(path.name for path in TEMPLATES.iterdir()))
def test_the_templates(workspace, write, template, file_format):
    assert_round_trip(workspace, write, workspace.datasets.import_file(TEMPLATES / template), file_format)


def test_a_text_longer_than_a_worksheet_cell(workspace, write):
    workspace.cases.append("long", [{"input": "é😀 " * 20_000, "expected": "x"}])
    assert_round_trip(workspace, write, "long", "xlsx")


def test_formula_signs_stay_text_in_spreadsheets(workspace):
    formulas = ["=1+1", "+1", "-1", "@SUM(A1)"]
    workspace.cases.append("signs", [{"input": text} for text in formulas])
    sheet = openpyxl.load_workbook(io.BytesIO(workspace.datasets.export("signs", "xlsx"))).active
    assert [(cell.value, cell.data_type) for cell in sheet["B"][1:]] == [(text, "s") for text in formulas]
    rows = csv.DictReader(io.StringIO(workspace.datasets.export("signs", "csv").decode("utf-8-sig")))
    assert [row["input"] for row in rows] == [f"'{text}" for text in formulas]


def test_an_apostrophe_in_another_program_s_file_is_kept(imported):
    assert imported("a.csv", "input\n'-5' is negative\n")[0]["input"] == "'-5' is negative"
