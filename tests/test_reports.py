import csv
import io
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import openpyxl
import pytest
from openpyxl.utils.escape import unescape

from evalcore.formats.tables.xlsx_writing import write_workbook
from evalcore.workspace.bundle import SAMPLES

HOSTILE = (
    "=1+1 <script>alert(1)</script>"
    '<img src="http://127.0.0.1:9/a"> ![b](http://127.0.0.1:9/b) @team | `x` \x01'
)


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, data):
        self.text += data


@pytest.fixture
def runs(run):
    answers = [("yes", "yes"), ("no", "yes"), ("yes", HOSTILE), ("yes", "yes")]
    cases = [
        {
            "id": f"c{at}",
            "input": f"secret question {at}",
            "expected": "yes",
            "old": old,
            "new": new,
            "category": f"k{at % 2}",
        }
        for at, (old, new) in enumerate(answers)
    ]
    return run(cases, {"recorded": "old"}, {"name": "<b>new</b>", "recorded": "new"})


@pytest.fixture
def report(cli, runs, tmp_path):
    def written(name, *more):
        cli("report", 1, 2, "-o", tmp_path / name, *more)
        return (tmp_path / name).read_bytes()

    return written


def test_the_html_report_is_self_contained_and_text_stays_text(report):
    page = Page(report("r.html").decode())
    assert not page.tags & {"script", "img", "link", "iframe", "a"}
    assert not page.attributes & {"src", "href"}
    assert HOSTILE in page.text
    assert "<b>new</b> v1 passes 75.0% against old v1's 75.0%. It fixes 1 case and breaks 1." in page.text
    assert page.text.index("secret question 2") < page.text.index("secret question 1")
    assert "secret question 0" not in page.text


@pytest.mark.parametrize("name", ["r.html", "r.md", "r.csv"])
def test_a_report_can_leave_out_all_case_text(report, name):
    text = report(name, "--no-text").decode()
    assert "c2" in text
    assert [part for part in ("secret", "alert") if part in text] == []


def test_markdown_keeps_answers_in_code_and_names_escaped(report):
    text = report("r.md").decode()
    (row,) = (line for line in text.splitlines() if "Regression" in line)
    assert f"| `` {HOSTILE.replace('|', chr(92) + '|')} `` | `Got " in row
    assert "<b>" not in text.replace("\\<", "")


def test_spreadsheets_have_every_case_and_no_formula(report):
    rows = list(csv.DictReader(io.StringIO(report("r.csv").decode("utf-8-sig"))))
    assert [(row["case_id"], row["change"]) for row in rows] == [
        ("c2", "regression"),
        ("c1", "fix"),
        ("c0", "unchanged"),
        ("c3", "unchanged"),
    ]
    assert rows[0]["candidate_output"] == f"'{HOSTILE}"
    workbook = openpyxl.load_workbook(io.BytesIO(report("r.xlsx")))
    assert (workbook.sheetnames, workbook["Cases"].max_row) == (["Summary", "Runs", "Changes", "Cases"], 5)
    assert workbook["Summary"]["A2"].value == "There is no clear difference."
    runs, changes = (
        {head.value: cell for head, cell in zip(*workbook[name][1:2], strict=True)}
        for name in ("Runs", "Changes")
    )
    assert (runs["Pass rate"].number_format, changes["Figure"].value) == ("0.0%", "Pass rate")
    assert "f" not in {cell.data_type for sheet in workbook for row in sheet for cell in row}


def test_a_large_report_stays_small_and_says_what_it_left_out(workspace, run):
    cases = [
        {"input": f"{at} " + "word " * 1000, "expected": "a", "old": "a", "new": "b " * 3000}
        for at in range(300)
    ]
    html = workspace.comparing.report(*run(cases, {"recorded": "old"}, {"recorded": "new"})).decode()
    assert len(html) < 1_500_000
    assert ("The first 200 of 300" in html, "characters left out" in html) == (True, True)


def test_a_report_on_one_run(workspace, runs):
    assert (
        "old v1 passes 75.0%. The 95% interval is 30.1% to 95.4%"
        in Page(workspace.comparing.report(runs[0]).decode()).text
    )


def test_junit_and_the_gates(cli, runs, tmp_path):
    def problems():
        (suite,) = ElementTree.parse(tmp_path / "j.xml").getroot()
        return suite.get("tests"), {case.get("name"): case[0].tag for case in suite if len(case)}

    cli("compare", 1, 2, "--fail-on", "regression", "--junit", "j.xml", status=1)
    assert problems() == ("5", {"(the gate)": "failure", "c2": "failure"})
    cli("compare", 1, 2, "--fail-on", "worse", "--fail-under", 0.75, "--junit", "j.xml")
    assert problems() == ("5", {"c2": "system-out"})
    assert "under 80.0%" in cli("compare", 1, 2, "--fail-under", 0.8, status=1).stderr
    cli("score", 1, "--junit", "j.xml")
    assert problems() == ("4", {"c1": "failure"})
    assert "not 'pdf'" in cli("report", 1, 2, "-o", "r.pdf", status=2).stderr


def test_reports_show_the_turn_that_failed(workspace, run, provider, other_server, cli, tmp_path):
    steps = [{"input": f"question-{word}", "expected": f"right-{word}"} for word in ("one", "two", "three")]
    provider.answer = lambda body: body["messages"][-1]["content"].replace("question", "right")
    other_server.answer = lambda body: provider.answer(body).replace("right-two", "wrong-two")
    rows = [{"conversation": "talk", **step} for step in steps]
    runs = run(rows, provider.track(name="old"), other_server.track(name="new"))
    shown = {
        kind: workspace.comparing.report(*runs, file_format=kind).decode() for kind in ("html", "md", "csv")
    }
    cli("compare", 1, 2, "--junit", "j.xml")
    shown["junit"] = (tmp_path / "j.xml").read_text()
    for kind, text in shown.items():
        said = set(re.findall(r"(?:question|right|wrong)-\w+", re.sub(r"</?(ins|del)>", "", text)))
        assert (kind, said) == (kind, {"question-two", "right-two", "wrong-two"})


def test_no_hash_names_a_case_or_a_document(workspace, run, write, cli, tmp_path):
    workspace.documents.add(write("bill.txt", "12 dollars"))
    rows = [{"input.scan (file)": "bill.txt", "expected": "12", "old": "12", "new": "13"}]
    runs = run(rows, {"recorded": "old"}, {"recorded": "new"})
    printed = cli("compare", 1, 2, "--junit", "j.xml").stdout
    assert "bill.txt" in printed
    assert "doc-" not in printed + (tmp_path / "j.xml").read_text()
    for kind in ("html", "md"):
        report = workspace.comparing.report(*runs, file_format=kind, with_text=False).decode()
        assert "case 1" in report
        assert not re.search(r"[0-9a-f]{12}-1", report + printed)


def test_a_cell_that_looks_like_a_workbook_s_own_markup_stays_text():
    cells = ["<r><t>a</t></r>", "<r></r>", "line\rbreak"]
    workbook = write_workbook({"Cases": (["text"], [{"text": cell} for cell in cells])})
    _, *rows = openpyxl.load_workbook(io.BytesIO(workbook))["Cases"].values
    assert [unescape(cell) for (cell,) in rows] == cells


def test_markdown_and_excel_say_which_field_is_wrong(workspace):
    runs = workspace.run(SAMPLES / "scanned-invoice.yaml")
    assert "| total | 100.0% | 0.0% |" in workspace.comparing.report(*runs, file_format="md").decode()
    book = openpyxl.load_workbook(io.BytesIO(workspace.comparing.report(*runs, file_format="xlsx")))
    assert list(book["Fields"].values)[2] == ("total", runs[1].name, 0, 1)
