"""Spreadsheets of expected fields and line items, documents that come with them, and which field fails."""

import io
import json
from datetime import date

import openpyxl
import pytest

from evalcore import InputError
from evalcore.domain.datasets.datasets import ReadOptions
from evalcore.domain.runs.results import ResultFilter
from evalcore.scorers.metric_set import MetricSet
from tests.helpers import pdf, rows_of

HEADER = "input,No,Due,Total (EUR),sku,qty,note\n"
PICKS = {"fields": ["No", "Due", "Total (EUR)"], "line_items": ["sku", "qty"]}
FIRST, SECOND = "one,007,2026-03-31,86.50,", "two,008,2026-04-01,5,"
LAYOUTS = {
    "repeated": f"{FIRST}A,2,x\n{FIRST}B,1,y\n{SECOND}C,4,\n",
    "only on the first row": f"{FIRST}A,2,x\n,,,,B,1,y\n{SECOND}C,4,\n",
    "only the fields repeated": f"{FIRST}A,2,x\n,007,,86.50 ,B,1,y\n{SECOND}C,4,\n",
    "sorted by something else": f"{FIRST}A,2,x\n{SECOND}C,4,\n{FIRST}B,1,y\n",
}


@pytest.mark.parametrize("rows", LAYOUTS.values(), ids=LAYOUTS)
def test_a_row_for_each_line_item_gives_a_case_for_each_invoice(rows, workspace, write):
    dataset = workspace.datasets.import_file(write("i.csv", HEADER + rows), **PICKS)
    first, second = (case.steps[0] for case in workspace.cases.all(dataset))
    lines = [{"sku": "A", "qty": "2"}, {"sku": "B", "qty": "1"}]
    assert first.expected.fields == {
        "No": "007",
        "Due": "2026-03-31",
        "Total EUR": "86.50",
        "line items": lines,
    }
    assert (first.input, first.variables, second.input) == ("one", {"note": "x\ny"}, "two")
    assert [field.type for field in dataset.layout.fields.outputs] == ["text", "date", "number", "items"]


@pytest.mark.parametrize(
    ("picks", "said"),
    [
        (PICKS, "Rows 2 and 3 belong to one case, but 'No' is '007' in one and '008' in the other"),
        ({"fields": "sku", "line_items": "sku"}, "both as a field and"),
        ({"fields": "Vendor"}, "There is no column 'Vendor'"),
    ],
)
def test_a_sheet_that_does_not_fit_is_refused(picks, said, workspace, write):
    with pytest.raises(InputError, match=said):
        workspace.datasets.import_file(write("i.csv", f"{HEADER}{FIRST}A,2,\n,008,,,B,1,\n"), **picks)
    assert workspace.datasets.all() == []


@pytest.mark.parametrize(
    ("sheet", "given"),
    [
        ("input\nq\nr\n", [["a.pdf", "b.pdf"]] * 2),
        ("input\nB.PDF\na.pdf\n", [["b.pdf"], ["a.pdf"]]),
        ("input,scan\nq,b.pdf\nr,\n", [["b.pdf"], []]),
        ("input,documents\nq,a.pdf\nr,\n", [["a.pdf"], []]),
    ],
)
def test_documents_go_to_the_rows_that_name_them_or_else_to_all(sheet, given, cli, workspace, write):
    workspace.documents.add(write("a.pdf", pdf("An older file of that name")))
    files = [write(name, pdf(f"Text of {name}")) for name in ("a.pdf", "b.pdf")]
    cli("dataset", "import", write("c.csv", sheet), "--attach", files[0], "--attach", files[1])
    held = [case.steps[0].documents for case in workspace.cases.all("c")]
    assert [
        [workspace.documents.get(document_id).text.split()[-1] for document_id in ids] for ids in held
    ] == given


def test_one_row_that_names_no_document_does_not_give_all_to_every_case(workspace, write):
    files = [write(name, pdf(f"Text of {name}")) for name in ("a.pdf", "b.pdf")]
    with pytest.raises(InputError, match=r"Row 4.*Subtotal"):
        workspace.datasets.import_file(write("c.csv", "input\na.pdf\nb.pdf\nSubtotal\n"), attachments=files)


def test_a_benchmark_file_follows_its_changed_document(workspace, write, provider):
    write("c.csv", "input\nq\n")
    file = write(
        "b.yaml",
        {
            "dataset": {"file": "c.csv", "attachments": "policy.md"},
            "tracks": [provider.track()],
            "metrics": [],
        },
    )
    for policy in ("30 days", "45 days"):
        write("policy.md", policy)
        workspace.run(file)
        assert policy in provider.prompts[-1]
    assert (len(workspace.datasets.all()), "30 days" in provider.prompts[-1]) == (1, False)


@pytest.mark.both_databases
def test_the_wrong_column_of_the_wrong_line_is_named_and_counted(workspace, run):
    a, b, c = ({"sku": sku, "qty": at, "price": 10 * at} for at, sku in enumerate("ABC", 1))
    answers = [[c, a, b], [c, b | {"qty": 5}, a], [a, b], [a, b, c, {"sku": "Z", "qty": 9, "price": 9}], []]
    cases = [
        {"id": str(at), "input": "q", "expected": {"total": 60, "lines": [a, b, c]}}
        | {"said": json.dumps({"total": 60, "lines": lines})}
        for at, lines in enumerate(answers)
    ]
    (ended,) = run(cases, {"recorded": "said"}, metrics=["field_match"])
    assert [row["verdict"] for row in rows_of(workspace, ended)] == ["pass", *["fail"] * 4]
    reasons = [
        next(
            score.reason
            for score in workspace.runs.of_case(ended, case)[0].scores
            if score.name == "field_match.lines"
        )
        for case in "123"
    ]
    assert reasons == [
        "Line 2 (B) has qty '5', expected '2'.",
        "Missing: C, 3, 30.",
        "Not expected: Z, 9, 9.",
    ]
    fields = MetricSet(ended.plan.metrics).fields(ended.plan.layout, ended.summary.metrics)
    assert [(field.full_title, field.wrong, field.scored) for field in fields] == [
        ("lines", 4, 5),
        ("lines: qty", 1, 4),
        ("lines: sku", 0, 4),
        ("lines: price", 0, 4),
        ("total", 0, 5),
    ]
    page = workspace.runs.page(ended, ResultFilter(wrong=fields[1].name))
    assert [conversation.case.id for (conversation,) in page.items] == ["1"]
    assert workspace.runs.failing_cases(ended) == ["1", "2", "3", "4"]


@pytest.mark.parametrize(
    ("typed", "given"),
    [
        *((day, "2026-03-25") for day in ("25.03.2026", "25/03/2026", "3/25/2026", "25-Mar-2026")),
        ("March 4, 2026", "4.3.2026"),
        *(("2026-02-13", day) for day in ("2026-02-13T00:00:00Z", "13.02.26", "Friday, February 13, 2026")),
        ("1.500,00 €", "1.500 €"),
        ("1.500 €", 1500),
        ("€1.500", 1500),
        ("€1.799", 1.799),
        ("-250,00 €", "250,00-"),
        ("250,00 €", "250,-"),
        ("1234.50", 1234.4999999999998),
        ("1234.50", {"amount": 1234.5, "currency": "EUR"}),
        ("n/a", None),
        ("Yes", True),
        ("223.00", {"value": {"amount": 223.0, "currency": "EUR"}, "confidence": 0.9}),
        ("１２８６．５０", 1286.5),
        ("1\u00a0286,50", 1286.5),
        ("1\u202f286,50", 1286.5),
    ],
)
def test_a_date_or_an_amount_is_compared_by_value_however_the_sheet_shows_it(typed, given, workspace, write):
    answers = (json.dumps({"value": value}).replace('"', '""') for value in (given, "2026-04-03"))
    sheet = "input,value,said\n" + "".join(
        f'q{at},"{typed}","{answer}"\n' for at, answer in enumerate(answers)
    )
    workspace.datasets.import_file(write("i.csv", sheet), fields=["value"])
    (run,) = workspace.run(
        {"name": "b", "dataset": {"name": "i"}, "tracks": [{"recorded": "said"}], "metrics": ["field_match"]}
    )
    assert [row["verdict"] for row in rows_of(workspace, run)] == ["pass", "fail"]


@pytest.mark.parametrize(
    ("given", "verdict", "said"),
    [
        ({"invoice_no": "7", "po": "9"}, "pass", "Not checked, as the case leaves them blank: 'PO'"),
        ({"invoice": {"InvoiceNo": "7"}}, "pass", "Every field is as expected."),
        ({"number": "7"}, "fail", "Got no such key, but 'number'"),
    ],
)
def test_keys_are_found_as_an_api_spells_them(given, verdict, said, workspace, write):
    answer = json.dumps(given).replace('"', '""')
    sheet = f'input,Invoice No.,PO,said\nq,7,,"{answer}"\nr,8,P1,{{}}\n'
    workspace.datasets.import_file(write("i.csv", sheet), fields=["Invoice No.", "PO"])
    (run,) = workspace.run(
        {"name": "b", "dataset": {"name": "i"}, "tracks": [{"recorded": "said"}], "metrics": ["field_match"]}
    )
    first = workspace.runs.page(run, ResultFilter()).items[0][0]
    assert (first.verdict, any(said in score.reason for score in first.scores)) == (verdict, True)
    assert [cause.name for cause in workspace.explain(run).causes] == ["wrong_field"]


def test_a_value_that_is_marked_as_absent_leaves_its_column_s_type(workspace, write):
    sheet = "input,total,due,po\nq,5.50,2026-03-25,n/a\nr,N/A,none,n/a\n"
    dataset = workspace.datasets.import_file(write("i.csv", sheet), fields=["total", "due", "po"])
    assert [field.type for field in dataset.layout.fields.outputs] == ["number", "date", "text"]


def test_a_value_that_makes_a_column_text_is_named(cli, write):
    sheet = write("i.csv", "input,due\nq,2026-03-25\nr,46106\ns,2026-04-01\n")
    assert "as '46106' is not like" in cli("dataset", "import", sheet, "--field", "due").output


def day_cells(number_format, *days):
    workbook = openpyxl.Workbook()
    workbook.active.append(["input", "due"])
    for day in days:
        workbook.active.append([f"q{day}", date(2026, 3, day)])
        workbook.active.cell(workbook.active.max_row, 2).number_format = number_format
    workbook.save(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "sheet", "as_shown"),
    [
        ("i.csv", "input,due\nq,05/03/2026\nr,25/03/2026\n", "5/3/2026"),
        ("i.csv", "input,due\nq,3/5/2026\nr,3/25/2026\n", "03/05/2026"),
        ("i.xlsx", day_cells("dd/mm/yyyy", 5, 6), "05/03/2026"),
        ("i.xlsx", day_cells("m/d/yy", 5, 6), "3/5/26"),
    ],
    ids=["day first", "month first", "a workbook's", "a workbook's short ones"],
)
def test_a_column_settles_whether_its_days_come_first(name, sheet, as_shown, workspace, write):
    dataset = workspace.datasets.import_file(write(name, sheet), fields=["due"])
    exported = write("again.csv", workspace.datasets.export(dataset, "csv"))
    assert workspace.datasets.import_file(exported).layout.fields == dataset.layout.fields

    tracks = [
        {"name": f"t{at}", "function": lambda text, day=day: json.dumps({"due": day})}
        for at, day in enumerate(("2026-03-05", as_shown, "2026-05-03"))
    ]
    runs = workspace.run({"name": "b", "dataset": {"name": "i"}, "tracks": tracks, "metrics": "field_match"})
    assert [rows_of(workspace, run)[0]["verdict"] for run in runs] == ["pass", "pass", "fail"]


def test_a_date_that_may_be_two_days_is_refused_or_said_to_be_text(workspace, write):
    with pytest.raises(InputError, match=r"Row 2.*'03/04/2026' may be 2026-03-04 or 2026-04-03.*date-dmy"):
        workspace.datasets.import_file(write("i.csv", "input,expected.due (date)\nq,03/04/2026\n"))
    file = write("j.csv", "input,due\nq,03/04/2026\n")
    imported = workspace.datasets.preview_file(file, None, ReadOptions(fields=["due"]))[0].imported
    assert imported.layout.fields.outputs[0].type == "text"
    assert "In 'due' the day or the month may come first" in imported.notes[-1]


def test_the_answer_s_field_counts_before_an_agent_s_output_however_each_is_spelled(workspace, write):
    def agent(text):
        return {"output": '{"Invoice_No": "7"}', "outputs": {"invoice_no": "8", "total": "5"}}

    workspace.datasets.import_file(
        write("i.csv", "input,invoice_no,total\nq,7,5\n"), fields=["invoice_no", "total"]
    )
    (run,) = workspace.run(
        {
            "name": "b",
            "dataset": {"name": "i"},
            "tracks": [{"name": "a", "function": agent}],
            "metrics": ["field_match"],
        }
    )
    assert run.summary.passed == 1


RECEIPT = {"date": "2018-03-20", "total": 1234.5}
RIGHT, WRONG = json.dumps(RECEIPT), json.dumps(RECEIPT | {"total": 99})


def test_fields_as_chat_models_write_them(workspace, run):
    dates = [
        "20/03/2018 6:30 PM",
        "2018-03-20T14:05:00Z",
        "20MAR2018",
        "03/20/2018",
        "20 March 2018, 2 PM",
        "20 Mar 2018 14:05:00 GMT",
        "14:05, 20 Mar 2018",
        "March 20, 2018 at 18:30",
    ]
    totals = [
        "RM 1,234.50 (incl. GST)",
        "1234.50 ringgit",
        "RM: 1234.50",
        "rm1234.50",
        "1.234,50 Euro",
        "RM 1,234.50 (incl. 6% GST)",
        "1234.50 pounds sterling",
        "Ringgit Malaysia 1,234.50",
    ]
    wrong_totals = [
        "1234.50 cents",
        "not 1234.50",
        "1234.50 (or 99)",
        "RM -1,234.50",
        "1234.5 million dollars",
    ]
    verdicts = {
        **{json.dumps(RECEIPT | {"date": said}): "pass" for said in dates},
        **{json.dumps(RECEIPT | {"total": said}): "pass" for said in totals},
        **{json.dumps(RECEIPT | {"total": said}): "fail" for said in wrong_totals},
        json.dumps(RECEIPT | {"date": "21/03/2018 18:30"}): "fail",
        f'Using the format {{"date": "YYYY-MM-DD", "total": 0}}:\n```json\n{RIGHT}\n```': "pass",
        f'{RIGHT}\nConfidence: {{"date": 0.9, "total": 0.8}}': "pass",
        f'{RIGHT}\nThe vendor is {{"name": "Acme"}}': "pass",
        f"{WRONG}\nWait, that is the subtotal. Corrected:\n```json\n{RIGHT}\n```": "pass",
        f"{RIGHT}\nWait, that is the subtotal. Corrected:\n```json\n{WRONG}\n```": "fail",
        f"{WRONG}\nSorry, I made a mistake. Here is the right JSON:\n{RIGHT}": "pass",
        f"{WRONG}\nNo correction is needed. The previous invoice was:\n{RIGHT}": "needs_review",
        '{"date": "2018-03-20"}\n{"total": 1234.5}': "pass",
        f"Either {RIGHT} or {WRONG}": "fail",
        f"Page 1: {RIGHT}\nPage 2: {WRONG}": "needs_review",
    }
    expected = {"expected.date (date-dmy)": "20/03/2018", "expected.total (number)": "1234.50"}
    cases = [{"input": str(at), "said": said} | expected for at, said in enumerate(verdicts)]
    (ended,) = run(cases, {"recorded": "said"}, metrics=["field_match"])
    assert {row["output"]: row["verdict"] for row in rows_of(workspace, ended)} == verdicts


def test_a_corrected_type_outdates_a_run_and_counts_when_it_is_scored_again(workspace, run):
    cases = [{"input": "q", "expected.due (text)": "01/03/2018", "said": '{"due": "2018-03-01"}'}]
    (old,) = run(cases, {"recorded": "said"}, metrics=["field_match"])
    (dataset,) = workspace.datasets.all()
    (due,) = (schema := dataset.layout.fields).outputs
    workspace.cases.set_schema(dataset, schema.but(outputs=[due.but(type="date-dmy")]))
    (new,) = workspace.runs.score_again(old)
    assert (old.summary.passed, new.summary.passed) == (0, 1)
    assert [own.changed for own in workspace.runs.readiness_of([old, new])] == [("metrics",), ()]
    assert workspace.compare(old, new)[0].unlike_metrics == ["field_match"]


def test_a_score_that_rises_under_the_same_verdict_is_not_called_unchanged(workspace, run):
    expected = {"a": "1", "b": "2", "c": "3"}
    case = {"input": "q", "expected": expected, "old": '{"a": "1"}', "new": '{"a": "1", "b": "2"}'}
    runs = run([case], {"recorded": "old"}, {"recorded": "new"}, metrics=["field_match"])
    assert b'"score_rise"' in workspace.comparing.report(*runs, file_format="csv")
    assert b"No verdict changed, but a score rose in 1 case." in workspace.comparing.report(*runs)


@pytest.mark.parametrize(("other", "right", "wrong"), [("1.557,63", 12000, 12.0), ("1,557.63", 12.0, 12000)])
def test_a_file_s_other_amounts_settle_its_decimal_mark(other, right, wrong, workspace, write):
    rows = [(other, 1557.63), ("12.000", right), ("12.000", "12.000"), ("12.000", wrong)]
    sheet = "input;total;said\n" + "".join(
        f"q{at};{total};{json.dumps({'total': given})}\n" for at, (total, given) in enumerate(rows)
    )
    workspace.datasets.import_file(write("i.csv", sheet), fields=["total"])
    (run,) = workspace.run({"name": "b", "dataset": {"name": "i"}, "tracks": [{"recorded": "said"}]})
    assert [row["verdict"] for row in rows_of(workspace, run)] == ["pass", "pass", "pass", "fail"]


def test_the_one_list_of_lines_may_have_any_name(workspace, run):
    lines = [{"sku": "A"}]
    answers = [{"positions": lines}, {"positions": [{"sku": "B"}]}, {"positions": lines, "returns": lines}]
    cases = [
        {"input": f"q{at}", "expected": {"line items": lines}, "said": json.dumps(answer)}
        for at, answer in enumerate(answers)
    ]
    rows = rows_of(workspace, *run(cases, {"recorded": "said"}, metrics=["field_match"]))
    assert [row["verdict"] for row in rows] == ["pass", "fail", "fail"]


def test_a_second_batch_and_the_first_settle_each_other_s_marks_and_dates(workspace, write):
    def batch(name, total, due, right, **options):
        given = json.dumps(dict(zip(("total", "due"), right, strict=True)))
        sheet = f"input;total;due;said\n{name};{total};{due};{given}\n"
        workspace.datasets.import_file(write(f"{name}.csv", sheet), "i", fields=["total", "due"], **options)

    batch("first", "160,00", "05/09/2017", (160, "2017-09-05"))
    batch("second", "6.200", "25/09/2017", (6200, "2017-09-25"), add=True)
    batch("third", "1000", "26/09/2017", ("1.000", "2017-09-26"), add=True)
    (run,) = workspace.run({"name": "b", "dataset": {"name": "i"}, "tracks": [{"recorded": "said"}]})
    assert [row["verdict"] for row in rows_of(workspace, run)] == ["pass"] * 3


def test_a_workbook_s_plain_number_keeps_its_point_beside_german_amounts(workspace, write):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in (
        ["input", "total", "price", "said"],
        ["q", "70,51 €", 1.659, '{"total": 70.51, "price": 1.659}'],
    ):
        book.active.append(row)
    book.save(file)
    workspace.datasets.import_file(write("i.xlsx", file.getvalue()), fields=["total", "price"])
    (run,) = workspace.run({"name": "b", "dataset": {"name": "i"}, "tracks": [{"recorded": "said"}]})
    assert run.summary.passed == 1


def test_a_german_sheet_s_dates_are_day_first_and_its_sum_is_no_case(workspace, write):
    sheet = "input;Datum;Brutto\na;06.03.2018;1,50\nb;04.05.2018;2,00\nSumme;;3,50\n"
    dataset = workspace.datasets.import_file(write("i.csv", sheet), fields=["Datum", "Brutto"])
    assert (dataset.size, dataset.layout.fields.outputs[0].type) == (2, "date-dmy")


def test_references_and_versions_stay_text(workspace, write):
    sheet = "input,ref,build\na,CAD-1001,1.2.10\nb,SAR-1002,2.1.11\n"
    dataset = workspace.datasets.import_file(write("i.csv", sheet), fields=["ref", "build"])
    assert [field.type for field in dataset.layout.fields.outputs] == ["text", "text"]
