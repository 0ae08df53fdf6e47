"""Input past each stated limit is refused, in a process that has too little memory to take it in."""

import io
import json
import os
import subprocess
import sys
import zipfile

import pytest

from evalcore import InputError
from evalcore.domain import limits
from tests.helpers import xlsx

pytestmark = [
    pytest.mark.sqlite,
    pytest.mark.skipif(sys.platform != "linux", reason="It caps a process's memory"),
]

MEGABYTE = 2**20
# The caps, in megabytes of data and seconds of processor time, which a busy machine does not use up.
# Each input gets a fork, which spares it from loading Evalcore.
CAPPED = """
import json, os, resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (350 * 2**20,) * 2)
from evalcore import InputError, Workspace
for line in sys.stdin:
    call, file, home = json.loads(line)
    if os.fork() == 0:
        resource.setrlimit(resource.RLIMIT_CPU, (7, 7))
        try:
            eval(call, {"workspace": Workspace(home), "file": file})
        except InputError as error:
            print(json.dumps(str(error)), end="", flush=True)
        os._exit(0)
    print(" Status:", os.wait()[1], flush=True)
"""
DATASET, DOCUMENT, LOG = (
    f"workspace.{call}(file)" for call in ("datasets.import_file", "documents.add", "traffic.add_file")
)
TOO_MANY = 1_000_001


def swollen(content, member):
    """The archive with 300 MB of spaces after one member."""
    output = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(content)) as source,
        zipfile.ZipFile(output, "w", 8, compresslevel=1) as archive,
    ):
        for name in source.namelist():
            with archive.open(name, "w") as part:
                part.write(source.read(name))
                part.writelines([b" " * MEGABYTE] * 300 * (name == member))
    return output.getvalue()


def long_workbook():
    output, member = io.BytesIO(), "xl/worksheets/sheet1.xml"
    with (
        zipfile.ZipFile(io.BytesIO(xlsx({"a": [["input"]]}))) as source,
        zipfile.ZipFile(output, "w") as archive,
    ):
        for name in source.namelist():
            rows = b"<row><c><v>1</v></c></row>" * TOO_MANY * (name == member)
            archive.writestr(name, source.read(name).replace(b"</sheetData>", rows + b"</sheetData>"))
    return output.getvalue()


def aliases():
    levels = [f"- &l{at + 1} [{', '.join([f'*l{at}'] * 10)}]" for at in range(12)]
    return "\n".join(["- &l0 some text", *levels])


SHEET = xlsx({"a": [["input"], ["q"]]})
INPUTS = {
    "file": (DATASET, "cases.csv", 2000 * MEGABYTE, "over the limit of 200 MB"),
    "document": (DOCUMENT, "manual.pdf", 2000 * MEGABYTE, "over the limit of 25 MB"),
    "log": (LOG, "turns.jsonl", 2000 * MEGABYTE, "over the limit of 1024 MB"),
    "unpacked workbook": (
        DATASET,
        "cases.xlsx",
        lambda: swollen(SHEET, "xl/worksheets/sheet1.xml"),
        "Unpacked",
    ),
    "unpacked document": (DOCUMENT, "manual.docx", lambda: swollen(SHEET, "xl/styles.xml"), "Unpacked"),
    "aliases": (DATASET, "cases.yaml", aliases, "aliases"),
    "rows": (
        DATASET,
        "cases.csv",
        lambda: "input,expected\n" + "question,answer\n" * TOO_MANY,
        "1,000,000 cases",
    ),
    "sheet rows": (DATASET, "cases.xlsx", long_workbook, "1,000,000 cases"),
    "lines": (
        DATASET,
        "cases.jsonl",
        lambda: '{"input": "qq", "expected": "aa"}\n' * TOO_MANY,
        "1,000,000 cases",
    ),
    "entries": (
        DATASET,
        "cases.json",
        lambda: json.dumps([{"input": "qq"}] * 3 * TOO_MANY),
        "1,000,000 cases",
    ),
    "items": (DATASET, "cases.yaml", lambda: "- input: qq\n  expected: aa\n" * TOO_MANY, "1,000,000 cases"),
    "cell": (DATASET, "cases.csv", lambda: f"input,expected\n{'x' * 30 * MEGABYTE},a", "limit of 1 MB"),
    "value": (DATASET, "cases.json", lambda: json.dumps([{"input": "x" * 30 * MEGABYTE}]), "limit of 1 MB"),
    "nested JSON": (DATASET, "cases.json", lambda: "[" * 10 * MEGABYTE, "64 levels"),
    "nested YAML": (DATASET, "cases.yaml", lambda: "[" * 10 * MEGABYTE, "64 levels"),
    "name": ("workspace.datasets.create('n' * 10**7)", "none", 0, "200 characters"),
}


@pytest.fixture(scope="module")
def capped():
    # Each thread of NumPy's would reserve memory.
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with subprocess.Popen(
        [sys.executable, "-c", CAPPED], env=os.environ | {"OPENBLAS_NUM_THREADS": "1"}, **pipes
    ) as process:
        yield process


@pytest.mark.parametrize("limit", INPUTS)
def test_input_over_a_limit_is_refused_within_the_caps(workspace, home, write, capped, limit):
    call, name, content, cause = INPUTS[limit]
    file = write(name, b"" if isinstance(content, int) else content())
    if isinstance(content, int):
        with file.open("wb") as sparse:
            sparse.truncate(content)
    print(json.dumps([call, str(file), str(home)]), file=capped.stdin)
    said = capped.stdout.readline()
    file.unlink()
    assert cause in said
    assert (workspace.datasets.all(), workspace.documents.all()) == ([], [])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("cases.csv", lambda count: "Title\n\ninput,expected\n" + '"a\nb",c\n,\n' * count),
        ("cases.xlsx", lambda count: xlsx({"a": [["input"], *[["q"], [None]] * count]})),
        ("cases.jsonl", lambda count: '{"input": "a, b", "tags": ["c", "d"]}\n\n' * count),
        ("cases.json", lambda count: json.dumps({"cases": [{"input": "a, b"}] * count}, indent=0)),
        ("cases.yaml", lambda count: "cases:\n" + "  - input: q\n    tags:\n    - a\n" * count),
    ],
)
def test_the_limit_on_cases_is_exact(imported, monkeypatch, name, content):
    monkeypatch.setattr(limits, "CASES", 5)
    assert len(imported(name, content(5))) == 5
    with pytest.raises(InputError, match="more than 5 cases"):
        imported(name, content(6))
