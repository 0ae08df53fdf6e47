import base64
import io
import zipfile

import docx
import pytest
from docx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import parse_xml

from evalcore import InputError
from evalcore.domain.datasets.cases import documents_at
from tests.helpers import pdf, png


def word_file():
    document = docx.Document()
    document.add_paragraph("Before")
    cells = document.add_table(1, 2).rows[0].cells
    cells[0].text, cells[1].text = "Tire", "12"
    document.add_paragraph("After")
    output = io.BytesIO()
    document.save(output)
    return output.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "text"),
    [
        ("a.md", "# Café", "# Café"),
        ("a.CSV", "item;price\nCafé;£5".encode("cp1252"), "item;price\nCafé;£5"),
        ("a.pdf", pdf("One", "Two"), "One\n\nTwo"),
        ("a.docx", word_file(), "Before\nTire | 12\nAfter"),
    ],
    ids=["markdown", "csv", "pdf", "docx"],
)
def test_text_is_extracted(workspace, write, name, content, text):
    assert workspace.documents.get(workspace.documents.add(write(name, content)).id).text == text


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.pdf", "no", "damaged"),
        ("a.png", "no", "damaged"),
        ("a.exe", "no", "PDF, DOCX"),
        ("a.txt", "x" * (25 * 2**20 + 1), "25 MB"),
    ],
    ids=["pdf", "image", "type", "size"],
)
def test_a_bad_document_is_refused(workspace, write, name, content, message):
    with pytest.raises(InputError, match=message):
        workspace.documents.add(write(name, content))
    assert workspace.documents.all() == []


def test_scanned_pages_are_known(workspace, write):
    assert workspace.documents.add(write("part.pdf", pdf("one", None))).scans == (2,)
    assert workspace.documents.add(write("scan.pdf", pdf(None))).scans == (1,)


def test_content_is_stored_once_and_the_file_list_serves_an_import(workspace, write, imported):
    first = workspace.documents.add(write("a.txt", "same"), "Policies")
    assert workspace.documents.add(write("b.txt", "same")) == first
    workspace.documents.add(write("c.txt", "other"))
    header, row = workspace.documents.file_list("Policies").decode("utf-8-sig").splitlines()
    assert header == '"doc id","doc name"'
    assert imported("a.csv", f"input,{header}\nq,{row}\n")[0]["documents"] == [first.id]
    assert imported("a.json", [{"input": "q", "documents": [{"doc id": first.id, "doc name": "a.txt"}]}])[0][
        "documents"
    ] == [first.id]


def test_a_document_carries_down_until_removed(workspace, write, run, provider):
    policy = workspace.documents.add(write("policy.txt", "MARKER")).id
    workspace.cases.append("d", [{"id": "c", "turns": ["1", "2", "3", "4"]}])

    def holding():
        steps = workspace.cases.get("d", "c").case.steps
        return [policy in documents_at(steps, index) for index in range(4)]

    workspace.cases.attach("d", "c", [policy], step=1)
    assert holding() == [False, True, True, True]
    workspace.cases.detach("d", "c", [policy], step=3)
    assert holding() == [False, True, True, False]

    provider.answer = lambda body: "ok"
    run("d", provider.track())
    assert [str(body).count("MARKER") for body in provider.requests] == [0, 1, 1, 0]

    workspace.cases.detach("d", "c", [policy], step=1)
    assert holding() == [False] * 4


def test_attaching_to_all_following_cases_and_the_limit_of_ten(workspace, write):
    ids = [workspace.documents.add(write(f"{number}.txt", f"text {number}")).id for number in range(11)]
    workspace.cases.append("d", [{"id": name, "input": name} for name in "abc"])
    workspace.cases.attach("d", "b", ids[:10], following=True)
    with pytest.raises(InputError, match="10 documents"):
        workspace.cases.attach("d", "a", ids[10:], following=True)
    assert [len(case.steps[0].documents) for case in workspace.cases.all("d")] == [0, 10, 10]


def test_images_and_file_inputs_are_sent_and_examples_are_not(workspace, write, run, provider):
    workspace.documents.add(write("photo.png", png()))
    example = workspace.documents.add(write("example.txt", "MARKER"))
    workspace.datasets.import_file(write("d.csv", "input.note,input.scan (file)\nRead this,photo.png\n"))
    workspace.datasets.set_examples("d", [example.id])
    provider.answer = lambda body: "ok"
    run("d", provider.track(prompt="{note}"))
    image, text = provider.prompts[0]
    assert image["image_url"]["url"] == "data:image/png;base64," + base64.b64encode(png()).decode()
    assert text["text"].endswith("Read this")
    assert "MARKER" not in str(provider.requests)


def test_a_deleted_document_stays_for_the_runs_that_used_it(workspace, write, run, provider):
    policy = workspace.documents.add(write("policy.txt", "text")).id
    workspace.cases.append("d", [{"id": "c", "input": "q", "documents": [policy]}])
    (past,) = run("d", provider.track())
    with pytest.raises(InputError, match="dataset 'd'"):
        workspace.documents.delete(policy)
    workspace.cases.delete("d", ["c"])
    workspace.documents.delete(policy)
    assert (workspace.documents.all(), workspace.documents.get(policy).text) == ([], "text")
    workspace.runs.delete(past)
    assert workspace.documents.names([policy]) == {}


def test_a_small_docx_that_unpacks_to_much_text_is_refused(workspace, write):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", b"<w:p/>" * 5_000_000)
    with pytest.raises(InputError, match="Unpacked, its text"):
        workspace.documents.add(write("large.docx", packed.getvalue()))


def test_a_word_document_has_its_list_numbers_and_footnotes(workspace, write):
    namespace = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
    document = docx.Document()
    levels = "".join(
        f'<w:lvl w:ilvl="{at}"><w:start w:val="{start}"/>'
        f'<w:numFmt w:val="{style}"/><w:lvlText w:val="{text}"/></w:lvl>'
        for at, (start, style, text) in enumerate([(4, "upperRoman", "§ %1"), (1, "lowerLetter", "%1.%2)")])
    )
    numbering = document.part.numbering_part.element
    numbering.insert(
        0, parse_xml(f'<w:abstractNum {namespace} w:abstractNumId="90">{levels}</w:abstractNum>')
    )
    clauses = numbering.add_num(90).numId
    for text, depth in (("Returns", 0), ("Unused", 1), ("Boxed", 1), ("Refunds", 0), ("By card", 1)):
        setting = document.add_paragraph(text).paragraph_format.element.get_or_add_pPr().get_or_add_numPr()
        setting.get_or_add_ilvl().val, setting.get_or_add_numId().val = depth, clauses
    struck = document.add_paragraph("", "List Number").paragraph_format.element.pPr
    struck.append(parse_xml(f'<w:rPr {namespace}><w:del w:id="1" w:author="a"/></w:rPr>'))
    for text, style in (("Call", "List Number"), ("Wait", "List Number"), ("Note", "List Bullet")):
        last = document.add_paragraph(text, style)
    last.add_run().element.append(parse_xml(f'<w:footnoteReference {namespace} w:id="7"/>'))
    note = '<w:footnote w:id="7"><w:p><w:r><w:t>Not on Sundays.</w:t></w:r></w:p></w:footnote>'
    notes = f"<w:footnotes {namespace}>{note}</w:footnotes>".encode()
    part = Part(PackURI("/word/footnotes.xml"), CONTENT_TYPE.WML_FOOTNOTES, notes)
    document.part.relate_to(part, RELATIONSHIP_TYPE.FOOTNOTES)
    document.save(file := write("terms.docx", b""))
    assert workspace.documents.get(workspace.documents.add(file).id).text.splitlines() == [
        *("§ IV Returns", "IV.a) Unused", "IV.b) Boxed", "§ V Refunds", "V.a) By card"),
        *("1. Call", "2. Wait", "- Note[^1]", "[^1]: Not on Sundays."),
    ]
