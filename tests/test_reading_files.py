"""Files as people save them give the same cases as a clean one, or a message that names the cause."""

import io
import zipfile
from datetime import date, datetime

import openpyxl
import pytest

from evalcore import InputError
from evalcore.formats.tables.number_formats import shown
from tests.helpers import pairs, xlsx

CLEAN = 'input,expected\n"Price, in £?",007\n"two\nlines",NA\ncafé {{name}},1.50\n'
CASES = [("Price, in £?", "007"), ("two\nlines", "NA"), ("café {{name}}", "1.50")]
ROWS = [["input", "expected"], *map(list, CASES)]


def table(separator=",", end="\n", rows=ROWS):
    return "".join(separator.join(f'"{cell}"' for cell in row) + end for row in rows)


SAVED_AS = {
    "clean": CLEAN,
    "semicolons": 'input;expected\nPrice, in £?;007\n"two\nlines";NA\ncafé {{name}};1.50\n',
    "tabs": table("\t"),
    "pipes": table("|"),
    "spaces after commas": table(", "),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "UTF-16": table("\t").encode("utf-16"),
    "decomposed accents": CLEAN.replace("é", "e\u0301"),
    "CRLF": table(end="\r\n"),
    "CR": table(end="\r"),
    "title": "Questions for March\n\n" + CLEAN,
    "title that is a column name": "Questions,\n" + CLEAN,
    "title with a comma": "Questions, March 2026\n" + CLEAN,
    "export details": "Exported by,Support desk\nSource,Tickets\n" + CLEAN,
    "separator line": "sep=;\n" + table(";"),
    "code fence": f"```csv\n{CLEAN}```\n",
    "header spelling": CLEAN.replace("input,expected", "Question ,EXPECTED AI response"),
    "empty rows and columns": table(
        rows=[["", row[0], "", row[1], ""] for row in [ROWS[0], ["", ""], *ROWS[1:]]]
    )
    + "\n,,,,\n  \n",
    "repeated header": table(rows=[*ROWS[:2], ROWS[0], *ROWS[2:]]),
    "column order": table(rows=[row[::-1] for row in ROWS]),
    "workbook": xlsx(
        {"Notes": [["Made in March"]], "Data": [["Title"], [], *([None, *row] for row in ROWS)]}
    ),
}


@pytest.mark.parametrize("content", SAVED_AS.values(), ids=SAVED_AS)
def test_every_way_of_saving_gives_the_same_cases_and_ids(imported, content):
    cases = imported("cases.csv", content)
    assert pairs(cases) == CASES
    assert cases == imported("clean.csv", CLEAN)


@pytest.mark.parametrize(
    ("content", "inputs"),
    [
        ("input\nHello, you\nOne; two\nThree\n", ["Hello, you", "One; two", "Three"]),
        ("Question\nYes, please\nNo, thanks\n", ["Yes, please", "No, thanks"]),
        ('My list\n\nprompt\n"a, b"\nuuu\n', ["a, b", "uuu"]),
        ('input\n"Hi" she said\nok\n', ['"Hi" she said', "ok"]),
    ],
)
def test_one_column(imported, content, inputs):
    assert pairs(imported("cases.csv", content)) == [(text, None) for text in inputs]


def test_invisible_differences_keep_a_case_s_id_and_labels(imported):
    (clean,) = imported("a.csv", 'input,kind,category\n"a b\nc",should decline,x y\n')
    (saved,) = imported("a.csv", 'input,kind,category\r\n"a\xa0b\r\nc",Should_Decline, x\xa0y \r\n')
    assert saved == clean | {"input": "a\xa0b\r\nc"}


def test_a_list_without_a_header_is_asked_about_and_loses_no_row(imported):
    with pytest.raises(InputError, match="input column"):
        imported("cases.txt", "How are you?\nWho are you?\n")
    assert [case["input"] for case in imported("cases.txt", "How are you?\nWho, me?\n", header_row=0)] == [
        "How are you?",
        "Who, me?",
    ]


def test_a_cell_that_looks_like_a_column_name_is_not_taken_for_the_header(imported):
    cases = imported(
        "cases.csv", "text,label\nHi,greeting\nWhy?,question\nBye,farewell\n", input="text", expected="label"
    )
    assert [case["input"] for case in cases] == ["Hi", "Why?", "Bye"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", '[{"input": "007", "expected": 1.50, "flag": true}]'),
        ("a.json", '{"note": "x", "examples": [{"query": "007", "target": "1.50", "flag": true}]}'),
        ("a.json", '{"input": "007", "expected": 1.50, "flag": true}\r\n\r\n'),
        ("a.json", '[{"inputs": {"question": "007"}, "outputs": {"answer": "1.50"}, "flag": "true"}]'),
        ("a.yaml", "- input: 007\n  expected: 1.50\n  flag: true\n"),
        ("pasted", "| input | expected | flag |\n|---|:--|---|\n| 007 | 1.50 | true |\n"),
        ("a.json", '{"question": ["007"], "answer": [1.50], "flag": [true]}'),
        ("a.json", '{"question": {"0": "007"}, "answer": {"0": 1.50}, "flag": {"0": true}}'),
        ("a.json", '{"columns": ["input", "expected", "flag"], "index": [0], "data": [["007", 1.50, true]]}'),
        ("pasted", "input\texpected\tflag\n007\t1.50\ttrue"),
    ],
)
def test_cells_stay_text(imported, name, content):
    (case,) = imported(name, content)
    assert (case["input"], case["expected"], case["variables"]) == ("007", "1.50", {"flag": "true"})


def test_a_list_is_several_answers_in_json_and_one_in_a_spreadsheet(imported):
    assert imported("a.json", [{"input": "q", "expected": ["a", "b"]}])[0]["expected"] == ["a", "b"]
    assert imported("a.csv", 'input,expected\nq,"[""a"", ""b""]"')[0]["expected"] == '["a", "b"]'


def test_nested_fields_can_be_picked(imported):
    record = {"request": {"text": "q", "lang": "en"}, "choices": [{"text": "a"}]}
    (case,) = imported("a.jsonl", [record], input="request.text", expected="choices.0.text")
    assert (case["input"], case["expected"], case["variables"]["request.lang"]) == ("q", "a", "en")


@pytest.mark.parametrize(
    "cell",
    [
        "\"{'arguments': {'id': 7, 'rush': True}, 'name': 'get_order'}\"",
        '"[{""name"": ""get_order"", ""arguments"": {""id"": 7, ""rush"": true}}]"',
        '"{""function"": {""name"": ""get_order"", ""arguments"": ""{\\""id\\"": 7, \\""rush\\"": true}""}}"',
    ],
)
def test_tool_call_spellings(imported, cell):
    (case,) = imported("a.csv", f"input,expected_tool_call_output\nq,{cell}\n")
    assert case["tool_calls"] == [{"name": "get_order", "arguments": {"id": 7, "rush": True}}]


def test_rows_of_a_conversation_are_gathered_in_step_order(imported):
    first, alone = imported("a.csv", "conversation,turn,input\nc1,2,second\n,,alone\nc1,1,first\n")
    assert (first["id"], first["input"], first["later_steps"][0]["input"]) == ("c1", "first", "second")
    assert "later_steps" not in alone


def test_a_conversation_named_on_its_first_row_only(imported):
    cases = imported("a.csv", "conversation,step,input\nc1,1,a\n,2,b\n,3,c\nc2,1,d\n,2,e\n")
    assert [(case["id"], len(case["later_steps"])) for case in cases] == [("c1", 2), ("c2", 1)]


def test_alpaca_records(imported):
    (case,) = imported("a.json", [{"instruction": "Translate", "input": "Hola", "output": "Hello"}])
    assert (case["input"], case["context"], case["expected"]) == ("Translate", "Hola", "Hello")


def test_an_answer_that_is_an_object_in_one_entry_is_kept(imported):
    cases = imported("a.json", [{"question": "q", "answer": "a"}, {"question": "r", "answer": {"n": 1}}])
    assert [case["expected"] for case in cases] == ["a", {"n": "1"}]


def test_chat_messages_become_steps_that_expect_the_replies(imported):
    said = [("system", "Be brief."), ("user", "a"), ("assistant", "b"), ("user", "c"), ("assistant", "d")]
    messages = [{"role": role, "content": text} for role, text in said]
    (case,) = imported("a.jsonl", {"messages": messages})
    assert pairs([case, *case["later_steps"]]) == [("a", "b"), ("c", "d")]
    assert case["history"] == messages[:1]
    (question,) = imported("a.jsonl", {"input": messages[:4], "ideal": "d"})
    assert (question["input"], question["expected"], question["history"]) == ("c", "d", messages[:3])


def test_assertions_that_cannot_be_carried_over_are_listed_kept_and_not_run(cli, write, workspace, tmp_path):
    code = "python: open('ran', 'w')"
    result = cli(
        "dataset",
        "import",
        write(
            "p.csv", f'question,__expected1,__expected2\nq,"contains-all: a, b","{code}"\nr,Paris,is-json\n'
        ),
    )
    assert code in result.stderr
    assert "is-json" in result.stderr
    first, second = (case.steps[0] for case in workspace.cases.all("p"))
    assert (first.expected.phrases, first.variables, second.expected.answers) == (
        ("a", "b"),
        {"__expected2": code},
        ("Paris",),
    )
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("value", "number_format", "text"),
    [
        (42.0, "General", "42"),
        (0.1 + 0.2, "General", "0.3"),
        (1.5, "0.00", "1.50"),
        (2.675, "0.00", "2.68"),
        (7, "000", "007"),
        (0.256, "0.0%", "25.6%"),
        (1234567.5, "#,##0.00", "1,234,567.50"),
        (-1234, '"$"#,##0_);("$"#,##0)', "($1,234)"),
        (-5, "[$€-407]0.00", "-€5,00"),
        (1234, "#,##0 [$€-407]", "1234 €"),
        (1234567, "#,##0 [$€-407]", "1.234.567 €"),
        (1.234, "[$-407]0.000", "1,2340"),
        (-5, "[$€-1809]0.00", "-€5.00"),
        (12345, "0.00E+00", "1.23E+04"),
        (5551234, "000-0000", "555-1234"),
        (True, "General", "TRUE"),
        (datetime.fromisoformat("2026-03-04 15:05"), "dd/mm/yyyy hh:mm", "04/03/2026 15:05"),
        (datetime.fromisoformat("2026-03-04 15:05"), "d mmm yy h:mm AM/PM", "4 Mar 26 3:05 PM"),
        (datetime.fromisoformat("2026-03-04"), "dd.mm.yyyy", "04.03.2026"),
        (datetime.fromisoformat("2026-03-04"), "mm-dd-yy", "2026-03-04"),
    ],
)
def test_spreadsheet_values_read_as_shown(value, number_format, text):
    assert shown(value, number_format) == text


def test_workbook_numbers_dates_merges_and_totals(imported):
    rows = [["input", "expected", "category"], ["a", 42.0, "Maths"], ["b", 1.5], ["Total", 43.5]]
    cases = imported("a.xlsx", xlsx({"S": rows}, lambda workbook: workbook["S"].merge_cells("C2:C3")))
    assert [(case["expected"], case["category"]) for case in cases] == [("42", "Maths"), ("1.5", "Maths")]
    assert imported("a.xlsx", xlsx({"S": [["input"], [date(2026, 3, 4)]]}))[0]["input"] == "2026-03-04"


TWO_SHEETS = xlsx({"Old": [["input"], ["a"]], "New": [["input"], ["b"]]})


def test_the_sheet_can_be_chosen(imported):
    assert imported("a.xlsx", TWO_SHEETS, sheet="new")[0]["input"] == "b"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_short_file_of_symbols(imported, encoding):
    assert pairs(imported("a.csv", "input,expected\n°C ×,✅\n".encode(encoding))) == [("°C ×", "✅")]


def test_another_encoding_is_asked_for(imported):
    content = "input\nПривет, как дела? Где мой заказ?\n".encode("cp1251")
    with pytest.raises(InputError, match="encoding"):
        imported("a.csv", content)
    assert imported("a.csv", content, encoding="cp1251")[0]["input"].startswith("Привет")


def packed_zeros(megabytes):
    output = io.BytesIO()
    with (
        zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("sheet.xml", "w") as member,
    ):
        for _ in range(megabytes):
            member.write(bytes(2**20))
    return output.getvalue()


def with_xml_entities():
    """A small workbook whose XML entities would unfold to gigabytes."""
    entities = '<!ENTITY e0 "ha">' + "".join(f'<!ENTITY e{n} "{f"&e{n - 1};" * 10}">' for n in range(1, 10))
    output = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(xlsx({"S": [["input"], ["MARK"]]}))) as source,
        zipfile.ZipFile(output, "w") as archive,
    ):
        for name in source.namelist():
            xml = source.read(name)
            archive.writestr(
                name,
                f"<!DOCTYPE x [{entities}]>".encode() + xml.replace(b"MARK", b"&e9;")
                if b"MARK" in xml
                else xml,
            )
    return output.getvalue()


LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))

BAD_FILES = {
    "empty": ("a.csv", "", "empty"),
    "UTF-16 with no mark": ("a.csv", "input\na\n".encode("utf-16-le"), "utf-16-le"),
    "header only": ("a.csv", "input,expected\n", "no cases"),
    "unknown columns": ("a.csv", "foo,bar\n1,2\n", "input column.*'foo', 'bar'"),
    "two inputs": ("a.csv", "question,prompt\n1,2\n", "'question', 'prompt' could be the input"),
    "two answers": (
        "a.csv",
        "input,reference,target\n1,2,3\n",
        "'reference', 'target' could be the expected",
    ),
    "extra cell": ("a.csv", "input,expected\na,b\nc,d,e\n", "Row 3 has 3 cells"),
    "open quote": ("a.csv", 'input,expected\na,b\n"c,d\ne,f\n', "Row 3 has a quote"),
    "empty input": ("a.csv", "input,expected\na,b\n,c\n", "Row 3, column 'input': The input is empty"),
    "repeated column": ("a.csv", "input,x,x\na,b,c\n", "column 'x' 2 times"),
    "repeated id": ("a.csv", "id,input\n1,a\n1,b\n", "Row 3, column 'id'.*also on row 2"),
    "flag": ("a.csv", "input,block\na,maybe\n", "Row 2, column 'block': 'maybe'"),
    "code as a call": ("a.csv", "input,tool_calls\na,__import__('os')\n", "Row 2, column 'tool_calls'"),
    "field type": (
        "a.csv",
        "input,expected.total (number)\na,lots\n",
        "Row 2, column 'expected.total.*number",
    ),
    "missing document": ("a.csv", "input,doc id\na,doc-1\n", "Row 2, column 'doc id'.*not in the library"),
    "broken line": ("a.jsonl", '{"input": "a"}\n{"input": \n', "Line 3.*not valid JSON"),
    "repeated key": ("a.json", '[{"input": "a", "input": "b"}]', "'input' occurs twice"),
    "half an emoji": ("a.json", '[{"input": "\\ud83d"}]', "Entry 1, column 'input'"),
    "unquoted braces": ("a.yaml", "- input: {name}\n", "Line 1: Put quotes"),
    "hash in text": ("a.yaml", "- input: café 😀 # fine\n- input: ticket #12\n", "Line 2: YAML drops"),
    "hash as text": ("a.yaml", "- input: é\n  expected: #ff0000\n", "Line 2: YAML drops"),
    "conversation named once": ("a.csv", "conversation,input\nc1,a\n,b\n", "each of its rows"),
    "unquoted line items": ("a.csv", "input,expected.x (items: a text, b text)\nq\n", "Put quotes"),
    "two sheets": ("a.xlsx", TWO_SHEETS, "'Old', 'New'"),
    "formula": (
        "a.xlsx",
        xlsx({"S": [["input", "expected"], ["a", "=1+1"]]}),
        "Row 2, column B.*no stored result",
    ),
    "no workbook": ("a.xlsx", "hello", "not a readable XLSX"),
    "cell limit": ("a.csv", "input\n" + "é" * (2**19 + 1), "Row 2, column 'input'.*1 MB"),
    "nesting limit": ("a.json", '[{"input": "a", "x": ' + "[" * 63 + "]" * 63 + "}]", "64 levels"),
    "endless JSON nesting": ("a.json", "[" * 200_000, "64 levels"),
    "endless YAML nesting": ("a.yaml", "[" * 2000, "64 levels"),
    "XML entities": ("a.xlsx", with_xml_entities(), "amplification"),
    "aliases": ("a.yaml", LAUGHS, "200 MB"),
    "unpacked size": ("a.xlsx", packed_zeros(201), "Unpacked.*200 MB"),
    "case limit": ("a.csv", "input\n" + "a\n" * 1_000_001, "1,000,000 cases"),
}


@pytest.mark.parametrize(("name", "content", "message"), BAD_FILES.values(), ids=BAD_FILES)
def test_a_bad_file_gets_its_cause_and_stores_nothing(workspace, imported, name, content, message):
    with pytest.raises(InputError, match=message):
        imported(name, content)
    assert workspace.datasets.all() == []


def test_input_at_the_limits_is_accepted(imported):
    assert len(imported("a.csv", "input\n" + "word " * 209_715)[0]["input"]) == 2**20 - 1
    assert imported("a.json", '[{"input": "a", "x": ' + "[" * 62 + "]" * 62 + "}]")[0]["input"] == "a"


def test_a_file_over_the_size_limit_is_refused_unread(workspace, tmp_path):
    with (tmp_path / "big.csv").open("wb") as file:
        file.truncate(200 * 2**20 + 1)
    with pytest.raises(InputError, match="200 MB"):
        workspace.datasets.import_file("big.csv")


def test_example_shots_of_openai_evals_stay_messages(imported):
    named = [("example_user", "1+1"), ("example_assistant", "2")]
    shots = [{"role": "system", "name": name, "content": text} for name, text in named]
    messages = [{"role": "system", "content": "Add."}, *shots, {"role": "user", "content": "2+2"}]
    (case,) = imported("evals.jsonl", {"input": messages, "ideal": "4"})
    assert (case["input"], [message["role"] for message in case["history"]]) == (
        "2+2",
        ["system", "user", "assistant"],
    )


def test_formatted_empty_cells_far_out_in_a_workbook_are_passed_over(imported):
    def format_corners(workbook):
        for place in ("XFD1", "A1048576"):
            workbook.active[place].number_format = "0.00"

    assert pairs(imported("far.xlsx", xlsx({"A": [["input", "expected"], ["q", "a"]]}, format_corners))) == [
        ("q", "a")
    ]


def test_a_citation_mark_is_a_phrase_and_no_list(imported):
    cases = imported("a.csv", 'input,phrases\na,[1]\nb,"[1, 2]; see"\nc,"[""x"", ""y""]"\n')
    assert [case["phrases"] for case in cases] == [["[1]"], ["[1, 2]", "see"], ["x", "y"]]


def test_a_workbook_s_amounts_and_dates_follow_its_locale(imported):
    def workbook(*formats):
        book = openpyxl.Workbook()
        book.active.append(["input", "expected"])
        for number, code in enumerate(formats, 2):
            book.active.append([f"q{number}", date(2026, 3, 4) if "y" in code else 1234.5])
            book.active.cell(number, 2).number_format = code
        book.save(saved := io.BytesIO())
        return saved.getvalue()

    def expected(content, **options):
        return [case["expected"] for case in imported("a.xlsx", content, **options)]

    amount = r'#,##0.00\ "€"'
    german = workbook(r"[$-407]d/\ mmmm\ yyyy;@", r"#,##0.00\ [$€-407]", amount, r"[$-de-DE]dd/mm/yyyy")
    assert expected(german) == ["4. März 2026", "1.234,50 €", "1.234,50 €", "04.03.2026"]
    with pytest.raises(InputError, match="Give its locale"):
        expected(workbook(amount))
    assert [expected(workbook(amount), locale=language) for language in ("de", "en")] == [
        ["1.234,50 €"],
        ["1,234.50 €"],
    ]
    assert expected(workbook(r"[$-409]mmmm\ d\,\ yyyy", '"€"#,##0.00')) == ["March 4, 2026", "€1,234.50"]


def test_yaml_that_was_copied_from_a_web_page(imported):
    (case,) = imported("cases.yaml", "-\xa0input:\xa0How heavy?\n\xa0\xa0expected:\xa05\xa0kg\n")
    assert (case["input"], case["expected"]) == ("How heavy?", "5\xa0kg")
