"""Importing into a dataset that has cases, and changing its fields."""

import json

import pytest

from evalcore import InputError
from evalcore.domain.datasets.datasets import ReadOptions
from evalcore.domain.datasets.fields import Schema
from evalcore.workspace.datasets.editing import CellAddress, cell_value

INVOICE = {"total": "12", "lines": [{"sku": "a", "count": "2"}]}
LINES = {"name": "lines", "type": "items", "columns": [{"name": "sku"}, {"name": "count", "type": "number"}]}


@pytest.fixture
def again(workspace, write):
    """Imports into one dataset, and returns its cases."""

    def read(content, **options):
        name = "file.csv" if isinstance(content, str) else "file.json"
        workspace.datasets.import_file(write(name, content), "ours", **options)
        return json.loads(workspace.datasets.export("ours"))["cases"]

    return read


def test_the_columns_that_were_chosen_are_remembered(workspace, again, write):
    again("Frage,Soll,answer\nq,old,said\n", input="Frage", expected="Soll")
    (case,) = again("Frage,Soll,answer\nq,corrected,said\n")
    assert (case["expected"], workspace.datasets.get("ours").layout.variables) == ("corrected", ("answer",))
    # Its own export has other names for them.
    again(workspace.datasets.export("ours", "csv").decode())
    assert again("Frage,Soll,answer\nq,third,said\n")[0]["expected"] == "third"
    assert again("Frage,Soll,expected\nq,third,fourth\n")[0]["expected"] == "fourth"


def test_a_column_that_was_not_the_expected_one_stays_so(again):
    again("input,answer\nq,said\n", expected="")
    assert not again("input,answer\nq,other\n")[0].get("expected")


def test_the_columns_of_fields_and_their_types_are_remembered(workspace, again):
    again("input,code,sku\nbill,007,a\nbill,007,b\n", fields=["code"], line_items=["sku"])
    (case,) = again("input,code,sku\nbill,12,a\nbill,12,c\n")
    assert case["expected"] == {"code": "12", "line items": [{"sku": "a"}, {"sku": "c"}]}
    assert workspace.datasets.get("ours").layout.fields.outputs[0].type == "text"


def test_what_the_file_has_no_column_for_is_kept(workspace, again):
    before = again(
        [
            {"id": "bill", "input": "Acme", "expected": INVOICE, "tone": "dry"},
            {"id": "city", "input": "Japan", "expected": ["Tokio", "東京"]},
            {"id": "task", "goal": "Book a table.", "max_turns": 3},
        ]
    )
    schema = workspace.datasets.get("ours").layout.fields
    after = again("id,input,expected,category\nbill,Acme,,x\ncity,Japan,Tokyo,x\ntask,Book a table.,,x\n")
    before[1]["expected"] = ["Tokyo", "東京"]
    assert after == [case | {"category": "x"} for case in before]
    assert workspace.datasets.get("ours").layout.fields == schema
    assert again("id,input,expected.total\nbill,Acme,13\n")[0]["expected"] == INVOICE | {"total": "13"}


def test_other_cases_leave_none_of_the_old_ones_fields(workspace, again):
    again([{"input": "Acme", "expected": INVOICE}])
    again("input,expected\nq,a\n")
    assert workspace.datasets.get("ours").layout.fields == Schema()


def test_a_file_can_be_added(workspace, again, cli, write):
    again("input,expected,tone\na,1,dry\nb,2,\n")
    cli(
        "dataset", "import", write("more.csv", "input,expected\nb,2\nb,two\nc,3\n"), "--name", "ours", "--add"
    )
    cases = again("id,input\nd,fourth\n", add=True)
    assert [(case["input"], case.get("expected")) for case in cases] == [
        *(("a", "1"), ("b", "2"), ("b", "two"), ("c", "3"), ("fourth", None))
    ]
    assert workspace.datasets.get("ours").layout.variables == ("tone",)
    with pytest.raises(InputError, match="another case with the id 'd'"):
        again("id,input\nd,fifth\n", add=True)


def test_fields_and_columns_in_use_are_renamed_and_deleted_only_when_confirmed(workspace, again):
    again([{"input": "Acme", "expected": INVOICE}])

    def saved(outputs, *renamed, **options):
        workspace.cases.set_schema("ours", Schema.parse({"outputs": outputs}), {}, *renamed, **options)
        return workspace.cases.all("ours")[0].steps[0].expected.fields

    renamed = LINES | {"columns": [{"name": "article"}, LINES["columns"][1]]}
    assert saved([{"name": "sum"}, renamed], {"total": "sum"}) == {
        "sum": "12",
        "lines": [{"article": "a", "count": "2"}],
    }
    with pytest.raises(InputError, match="'article' of 'lines' in 1 case and 'count' of 'lines'"):
        saved([{"name": "sum"}, LINES | {"columns": [{"name": "tax"}]}])
    fewer = [LINES | {"columns": LINES["columns"][1:]}]
    with pytest.raises(InputError, match="'article' of 'lines' in 1 case and 'sum' in 1 case"):
        saved(fewer)
    assert saved(fewer, deleting=True) == {"lines": [{"count": "2"}]}


def test_letter_case_in_headers_and_spaces_in_inputs_change_nothing(again):
    (before,) = again("input,phrases,Note\nWhat is it?,see,old\n")
    (after,) = again("INPUT,NOTE\nWhat\xa0is it? ,new\n")
    assert (after["id"], after["phrases"], after["variables"]) == (before["id"], ["see"], {"NOTE": "new"})


def test_a_plain_column_is_not_taken_for_a_marked_field_of_its_name(again):
    again("input,expected.total,expected.category,category\nbill,3,food,easy\n")
    (case,) = again("input,expected.total,expected.category,category,total\nbill,3,food,hard,99\n")
    assert (case["expected"], case["category"]) == ({"total": "3", "category": "food"}, "hard")


def test_a_field_s_column_can_become_the_expected_answer(workspace, again):
    again("input,code\nbill,007\n", fields=["code"])
    assert again("input,code\nbill,007\n", expected="code")[0]["expected"] == "007"
    assert workspace.datasets.get("ours").layout.fields == Schema()


def test_a_reworded_input_and_unchanged_line_items_keep_the_rest(again):
    again("id,input,expected,context\nx,Captial of Peru?,Lima,Maps\n")
    assert again("id,input,expected\nx,Capital of Peru?,Lima\n")[0]["context"] == "Maps"
    assert "context" not in again("id,input,expected\nx,Capital of Chile?,Santiago\n")[0]
    again("input,line item.sku,line item.count\nbill,a,2\nbill,b,3\n")
    (case,) = again("input,line item.sku\nbill,c\nbill,a\n")
    assert case["expected"] == {"line items": [{"sku": "c"}, {"sku": "a", "count": "2"}]}


def test_adding_changes_no_case(again):
    again("input,expected,said\nq,a,first\n")
    cases = again("input,expected,said\nq,a,second\n", add=True)
    assert [case["variables"]["said"] for case in cases] == ["first", "second"]


def correct(workspace, at, **cells):
    for part, value in cells.items():
        case = workspace.cases.all("ours")[at]
        cell = CellAddress(0, part)
        workspace.cases.set_cell("ours", case.id, cell, cell_value(case, cell), value)


def test_an_edit_made_in_the_app_outlasts_a_file_that_lacks_it(workspace, again, write):
    file = "input,expected,said\nPeru,Cusco,x\nChile,Arica,y\nJapn,Tokyo,z\n"
    ids = [case["id"] for case in again(file)]
    correct(workspace, 0, expected="Lma")
    correct(workspace, 0, expected="Lima")
    correct(workspace, 1, expected="Valparaíso")
    correct(workspace, 2, input="Japan")
    assert len(again(file, add=True)) == 3
    newer = file.replace("Cusco,x", "Cusco,new").replace("Arica", "Santiago")
    preview, _ = workspace.datasets.preview_file(write("newer.csv", newer), "ours", ReadOptions())
    assert preview.changes.about_edits == (
        "Edits made in the app are kept in 2 cases. The file replaces edits made in the app in 1 case."
    )
    for _ in range(2):
        assert [(case["id"], case["input"], case["expected"]) for case in again(newer)] == [
            (ids[0], "Peru", "Lima"),
            (ids[1], "Chile", "Santiago"),
            (ids[2], "Japan", "Tokyo"),
        ]
    assert workspace.cases.all("ours")[0].steps[0].variables == {"said": "new"}
    assert [(case["input"], case["expected"]) for case in again(newer, overwrite=True)][::2] == [
        ("Peru", "Cusco"),
        ("Japn", "Tokyo"),
    ]


def test_once_the_file_has_an_edit_too_it_can_take_it_back(workspace, again):
    again("input,expected\nPeru,Cusco\n")
    correct(workspace, 0, expected="Lima")
    again("input,expected\nPeru,Lima\n")
    assert again("input,expected\nPeru,Cusco\n")[0]["expected"] == "Cusco"


def test_a_newer_file_is_known_by_its_cases_and_not_by_its_name_or_ids(workspace, again, write):
    again("id,input\n1,Peru\n2,Chile\n3,Japan\n")

    def holder(content):
        preview, _ = workspace.datasets.preview_file(write("v2.csv", content), None, ReadOptions())
        return (found := workspace.datasets.holding(preview)) and found.name

    assert holder("id,input\n1,Peru\n2,Chile\n4,Mali\n") == "ours"
    assert holder("id,input\n1,Cuba\n2,Chad\n3,Mali\n") is None


def test_an_edit_does_not_pass_to_another_question(workspace, again):
    again("id,input\n1,Capital of Peru?\n")
    correct(workspace, 0, expected="Lima")
    assert not again("id,input\n1,2+2?\n")[0].get("expected")


def test_an_edit_outlasts_a_file_with_no_column_for_it(workspace, again):
    again(first := "id,input,expected\n1,Peru,Cusco\n")
    correct(workspace, 0, expected="Lima")
    again("id,input,category\n1,Peru,geo\n")
    assert again(first)[0]["expected"] == "Lima"


def test_an_added_answer_stays_beside_one_that_the_file_corrects(workspace, again):
    again("id,input,expected\n1,City,New Yrok\n")
    saved = workspace.cases.get("ours", "1")
    step = saved.case.steps[0].but(expected={"answers": ["New Yrok", "NYC"]})
    workspace.cases.save("ours", saved.case.with_step(0, step), saved.version)
    assert again("id,input,expected\n1,City,New York\n")[0]["expected"] == ["New York", "NYC"]


def test_one_side_s_question_is_never_given_the_other_s_answer(workspace, again):
    again("id,input,context,expected\n1,Spam?,WIN NOW,no\n2,Peru,,Cusco\n")
    correct(workspace, 0, expected="yes")
    correct(workspace, 1, input="Chile", expected="Santiago")
    cases = again("id,input,context,expected\n1,Spam?,Lunch?,no\n2,Peru,,Lima\n")
    assert [(case["input"], case["expected"]) for case in cases] == [("Spam?", "no"), ("Peru", "Lima")]


def test_an_edit_follows_its_renamed_field(workspace, again):
    again("id,input,expected.totl\n1,bill,10\n")
    saved = workspace.cases.get("ours", "1")
    step = saved.case.steps[0].but(expected={"fields": {"totl": "11"}})
    workspace.cases.save("ours", saved.case.with_step(0, step), saved.version)
    workspace.cases.set_schema("ours", Schema.parse({"outputs": [{"name": "total"}]}), {}, {"totl": "total"})
    assert again("id,input,expected.total\n1,bill,10\n")[0]["expected"] == {"total": "11"}
