"""Editing cases, importing again, and linked sources."""

import pytest
from aiohttp import web

from evalcore import ConflictError, InputError
from evalcore.domain.datasets.datasets import CaseFilter, ReadOptions
from evalcore.domain.datasets.fields import Field, Schema
from evalcore.domain.runs.results import ResultFilter
from evalcore.formats.datasets.link import download_address
from evalcore.workspace.datasets.editing import CellAddress
from tests.helpers import echo_cases, pairs, rows_of
from tests.provider import completion


def ids_by_content(workspace, name):
    return {(case.steps[0].input, case.steps[0].expected.text): case.id for case in workspace.cases.all(name)}


def test_importing_again_keeps_ids_through_reordering_inserting_and_repeating(workspace, write):
    workspace.datasets.import_file(write("a.csv", "input,expected\nsame,1\nsame,2\nfixed,old\ngone,x\n"))
    before = ids_by_content(workspace, "a")
    path = write("a.csv", "input,expected\nnew,n\nsame,3\nfixed,new\nsame,2\nsame,1\n")

    preview, _ = workspace.datasets.preview_file(path, "a", ReadOptions())
    assert preview.changes.summary == "2 added, 1 changed, 1 removed, 2 unchanged"
    assert ids_by_content(workspace, "a") == before

    workspace.datasets.store(preview)
    after = ids_by_content(workspace, "a")
    assert [text for text, _ in after] == ["new", "same", "fixed", "same", "same"]
    assert [after["same", "1"], after["same", "2"], after["fixed", "new"]] == [
        before["same", "1"],
        before["same", "2"],
        before["fixed", "old"],
    ]
    assert not {after["same", "3"], after["new", "n"]} & set(before.values())


def test_importing_again_keeps_what_the_file_has_no_column_for(workspace, write):
    path = write("a.csv", "input\nq\n")
    workspace.datasets.import_file(path)
    case_id = workspace.cases.all("a")[0].id
    workspace.cases.attach("a", case_id, [workspace.documents.add(write("p.txt", "policy")).id])
    workspace.cases.set_cell("a", case_id, CellAddress(0, "expected"), "", "typed")
    workspace.cases.set_cell("a", case_id, CellAddress(0, "category"), "", "Returns")
    edited = workspace.cases.all("a")
    workspace.datasets.import_file(path)
    assert workspace.cases.all("a") == edited


def test_an_unrelated_file_of_the_same_name_replaces_nothing_unasked(workspace, write):
    workspace.datasets.import_file(write("cases.csv", "input\nfirst\n"))
    with pytest.raises(InputError, match="already exists"):
        workspace.datasets.import_file(write("cases.csv", "input\nother\n"))
    assert workspace.cases.all("cases")[0].steps[0].input == "first"


def test_a_stale_preview_or_edit_is_refused(workspace, write):
    path = write("a.csv", "id,input,expected\n1,q,a\n")
    workspace.datasets.import_file(path)
    preview, _ = workspace.datasets.preview_file(path, "a", ReadOptions())
    stale = workspace.cases.get("a", "1")
    workspace.cases.set_cell("a", "1", CellAddress(0, "expected"), "a", "theirs")

    with pytest.raises(ConflictError):
        workspace.datasets.store(preview)
    with pytest.raises(ConflictError):
        workspace.cases.save("a", stale.case.but(title="mine"), stale.version)
    with pytest.raises(ConflictError, match=r"theirs.*mine"):
        workspace.cases.set_cell("a", "1", CellAddress(0, "expected"), "a", "mine")
    workspace.cases.set_cell("a", "1", CellAddress(0, "input"), "q", "another cell")
    assert ids_by_content(workspace, "a") == {("another cell", "theirs"): "1"}


def test_editing_and_deleting_leave_past_runs_whole(workspace, run, provider):
    workspace.cases.append("d", echo_cases(3))
    (past,) = run("d", provider.track())
    rows = rows_of(workspace, past)
    workspace.cases.set_cell("d", "0", CellAddress(0, "input"), "q0", "edited")
    workspace.cases.delete("d", ["1"])
    with pytest.raises(InputError, match="benchmark 'test'"):
        workspace.datasets.delete("d")
    workspace.benchmarks.delete(workspace.benchmarks.find("test"))
    workspace.datasets.delete("d")
    workspace.tracks.delete(workspace.tracks.all()[0])
    assert rows_of(workspace, past) == rows
    assert pairs(rows) == [("q0", "q0"), ("q1", "q1"), ("q2", "q2")]


def test_duplicate_search_filter_and_sort(workspace):
    workspace.cases.append(
        "d",
        [
            {"id": "1", "input": "Ärger 100%", "tags": ["a", "bb"], "category": "X"},
            {"id": "2", "input": "Billing", "tags": ["b"], "kind": "should decline", "block": True},
        ],
    )
    workspace.cases.duplicate("d", ["1"])
    dataset = workspace.datasets.get("d")

    def found(**wanted):
        return [
            saved.case.steps[0].input[0]
            for saved in workspace.cases.page(dataset, CaseFilter(**wanted), 0, 10).items
        ]

    assert (dataset.size, dataset.blocked, found()) == (3, 1, ["Ä", "Ä", "B"])
    assert found(search="ärger") == found(search="%") == found(category="X") == ["Ä", "Ä"]
    assert found(tag="b") == found(kind="should decline") == found(blocked=True) == ["B"]
    assert found(sort="category")[0] == "B"


def test_appending_gives_repeats_their_own_id_and_refuses_a_taken_one(workspace):
    first, second = (workspace.cases.append("d", [{"input": "q"}])[0].id for _ in range(2))
    assert first != second
    with pytest.raises(InputError, match="already has a case"):
        workspace.cases.append("d", [{"input": "new"}, {"id": first, "input": "other"}])
    assert workspace.datasets.get("d").size == 2


def test_fill_expected_takes_only_empty_cells_and_marks_them(workspace, run, provider):
    call = {"id": "1", "type": "function", "function": {"name": "look_up", "arguments": '{"id": 7}'}}
    provider.answer = lambda body: completion("said", tool_calls=[call])
    workspace.cases.append(
        "d",
        [
            {"id": "empty", "input": "a"},
            {"id": "given", "input": "b", "expected": "mine"},
            {"id": "edited", "input": "c"},
        ],
    )
    (source,) = run("d", provider.track())
    workspace.cases.set_cell("d", "edited", CellAddress(0, "input"), "c", "another question")

    assert workspace.cases.fill_expected("d", source) == 2
    empty, given, edited = (case.steps[0].expected for case in workspace.cases.all("d"))
    assert (empty.answers, empty.tool_calls[0].arguments, empty.generated) == (
        ("said",),
        {"id": 7},
        ("answers", "tool_calls"),
    )
    assert (given.answers, given.generated, edited.answers) == (("mine",), ("tool_calls",), ())

    workspace.cases.set_cell("d", "empty", CellAddress(0, "expected"), "said", "checked")
    assert workspace.cases.get("d", "empty").case.steps[0].expected.generated == ("tool_calls",)


def test_a_result_becomes_a_case(workspace, run, provider):
    (source,) = run(
        [{"input": "q", "expected": "other", "context": "c"}], provider.track(prompt="{input}{context}")
    )
    ((result,),) = workspace.runs.page(source, ResultFilter()).items
    target = workspace.datasets.create("kept")
    for expect_answer in (False, True):
        workspace.cases.add_result(target, source, result, expect_answer=expect_answer)
    assert [
        (case.steps[0].context, case.steps[0].expected.answers) for case in workspace.cases.all(target)
    ] == [("c", ("other",)), ("c", ("qc",))]


def test_fields_are_typed_and_the_schema_cannot_strand_a_value(workspace):
    record = {
        "input": {"text": "x"},
        "expected": {"total": 1.5, "codes": ["007"], "lines": [{"sku": "a", "n": 2}]},
    }
    workspace.cases.append("d", [record])
    schema = workspace.datasets.get("d").layout.fields
    assert [(field.type, field.repeated) for field in schema.outputs] == [
        ("number", False),
        ("text", True),
        ("items", False),
    ]
    with pytest.raises(InputError, match="takes a number"):
        workspace.cases.append("d", [{"input": {"text": "y"}, "expected": {"total": "lots"}}])
    with pytest.raises(InputError, match=r"deletes the values of .* 'total' in 1 case"):
        workspace.cases.set_schema("d", Schema(inputs=(Field(name="text"),)))


def test_values_follow_a_renamed_field(workspace):
    workspace.cases.append("d", [{"input": {"text": "x"}, "expected": {"total": "1"}}])
    schema = Schema(inputs=(Field(name="text"),), outputs=(Field(name="amount", type="number"),))
    workspace.cases.set_schema("d", schema, renamed_outputs={"total": "amount"})
    assert workspace.cases.all("d")[0].steps[0].expected.fields == {"amount": "1"}
    assert workspace.datasets.get("d").layout.fields == schema


def test_a_link_is_read_again_at_each_start(workspace, run, provider):
    provider.files["cases.csv"] = "question,answer\na,a\n"
    workspace.datasets.import_file(f"{provider.origin}/files/cases.csv")
    (first,) = run("cases", provider.track())
    provider.files["cases.csv"] = "question,answer\nb,b\na,a\n"
    (second,) = run("cases", provider.track())
    (comparison,) = workspace.compare(first, second)
    assert (second.summary.passed, comparison.paired, comparison.added) == (2, 1, 1)
    with pytest.raises(InputError, match="linked source"):
        workspace.cases.append("cases", [{"input": "would be overwritten"}])

    for content, message in [
        (None, "HTTP 404"),
        ("question,renamed\na,a\n", "no column 'answer'"),
        (lambda: web.Response(text="<p>Sign in</p>", content_type="text/html"), "web page"),
    ]:
        provider.files["cases.csv"] = content
        with pytest.raises(InputError, match=message):
            run("cases", provider.track())
    assert (workspace.datasets.get("cases").size, len(workspace.runs.all())) == (2, 2)


def test_a_link_cannot_be_a_local_file(workspace, write):
    with pytest.raises(InputError, match="http"):
        workspace.datasets.fetch(write("own.csv", "input\na\n").as_uri())


def test_a_google_sheet_s_link_becomes_the_export_of_its_tab():
    sheet = "https://docs.google.com/spreadsheets/d/1a-B_c"
    assert download_address(f"{sheet}/edit?usp=sharing") == f"{sheet}/export?format=csv"
    assert download_address(f"{sheet}/edit?gid=42#gid=42") == f"{sheet}/export?format=csv&gid=42"


@pytest.mark.parametrize(
    ("cell", "calls"),
    [
        ("find, book", [("find", {}), ("book", {})]),
        ("find(id=7, code=007); book()", [("find", {"id": 7, "code": "007"}), ("book", {})]),
        (
            'send(to="Oslo (west), no=1", n=[1, 2])\nlog',
            [("send", {"to": "Oslo (west), no=1", "n": [1, 2]}), ("log", {})],
        ),
        ("find (city=“New York”)", [("find", {"city": "New York"})]),
    ],
)
def test_tool_calls_as_people_type_them(cell, calls, workspace):
    (case,) = workspace.cases.append("d", [{"input": "q", "tool_calls": cell}])
    assert [(call.name, call.arguments) for call in case.steps[0].expected.tool_calls] == calls


@pytest.mark.parametrize(
    "cell", ["find the order", "find(7)", "find(id=7", "a(" * 50_000], ids=lambda cell: cell[:15]
)
def test_what_is_no_tool_call_is_refused(cell, workspace):
    with pytest.raises(InputError, match=r"id=7, city=Oslo"):
        workspace.cases.append("d", [{"input": "q", "tool_calls": cell}])


def test_someone_s_question_is_the_input_but_a_system_prompt_is_not(workspace, write):
    dataset = workspace.datasets.import_file(write("a.csv", "Notes,Customer Question\nold,Why?\n"))
    assert workspace.cases.all(dataset)[0].steps[0].input == "Why?"
    with pytest.raises(InputError, match="No column has a usual name for the input"):
        workspace.datasets.import_file(write("b.csv", "System prompt,Asked\nBe kind.,Why?\n"))
