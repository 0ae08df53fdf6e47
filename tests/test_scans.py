"""Scans on their way to models, agents and functions, and the rules for the fields that come back."""

import base64
import csv
import io
import json
from copy import deepcopy

import pytest
from fpdf import FPDF
from PIL import Image

from evalcore import InputError
from evalcore.scorers.structure.field_match import FieldMatch
from tests.helpers import pdf, png, rows_of


def saved(image, kind, **options):
    image.save(output := io.BytesIO(), kind, **options)
    return output.getvalue()


def marked(size):
    """White, with a black quarter at the top left."""
    image = Image.new("L", size, "white")
    image.paste(0, (0, 0, size[0] // 2, size[1] // 2))
    return image


def pictures(body):
    content = body["messages"][-1]["content"]
    urls = [part["image_url"]["url"] for part in content[:-1]] if isinstance(content, list) else []
    return [base64.b64decode(url.partition(",")[2]) for url in urls]


def corners(content):
    image = Image.open(io.BytesIO(content)).convert("L")
    return image.size, [shade < 128 for shade in image.resize((2, 2), Image.Resampling.BOX).tobytes()]


@pytest.fixture
def sent(workspace, write, run, provider):
    def send(name, content, **options):
        workspace.documents.add(write(name, content))
        provider.answer = lambda body: "ok"
        run([{"input": "Read it", "documents": name}], provider.track(**options))
        return provider.requests[-1]

    return send


def test_pages_are_upright_and_no_larger_than_needed(sent):
    turned = Image.Exif()
    turned[0x0112] = 6
    top_left, top_right = [True, False, False, False], [False, True, False, False]
    assert [*map(corners, pictures(sent("a.jpg", saved(marked((4000, 3000)), "JPEG", exif=turned))))] == [
        ((1500, 2000), top_right)
    ]
    fax = saved(
        marked((1728, 500)).convert("1"),
        "TIFF",
        dpi=(200, 100),
        save_all=True,
        append_images=[marked((40, 20))],
    )
    assert [*map(corners, pictures(sent("b.tif", fax)))] == [((1728, 1000), top_left), ((40, 40), top_left)]
    # Four by eight inches, at 150 dots to the inch.
    scan = saved(marked((1200, 2400)), "PDF", resolution=300)
    assert [*map(corners, pictures(sent("c.pdf", scan)))] == [((600, 1200), top_left)]


@pytest.mark.parametrize(
    ("mode", "has_text", "count"),
    [("auto", True, 1), ("text", True, 0), ("pages", False, 3), ("both", True, 3)],
)
def test_a_track_chooses_what_it_is_given_of_a_pdf(sent, mode, has_text, count):
    body = sent("mixed.pdf", pdf("MARKER", None, " "), pdf=mode)
    assert ("MARKER" in json.dumps(body), len(pictures(body))) == (has_text, count)


def test_a_scan_with_a_scanner_s_stamp_is_still_a_scan(sent):
    document = FPDF()
    document.set_font("Helvetica")
    document.add_page()
    document.image(marked((200, 280)), 60, 10, 80, 200)
    document.text(10, 290, "Scanned with an app. " * 6)
    assert len(pictures(sent("stamped.pdf", bytes(deepcopy(document).output())))) == 1
    document.add_page()
    document.text(10, 10, "The first page was this text's cover.")
    assert pictures(sent("covered.pdf", bytes(document.output()))) == []


def test_every_track_that_cannot_take_a_scan_is_named_before_the_start(workspace, write, run, provider):
    workspace.documents.add(write("scan.pdf", pdf(None)))
    workspace.documents.add(write("long.pdf", pdf(*[None] * 21)))
    tracks = [
        provider.track("sighted"),
        provider.track("reading", pdf="text"),
        {"name": "embedded", "model": "local/any"},
        {"name": "old", "model": "gpt-3.5-turbo"},
        {"name": "agent", "http": {"url": f"{provider.origin}/api/a", "body": "{query}"}},
        {"name": "code", "function": lambda text: text},
    ]
    with pytest.raises(InputError) as refused:
        run([{"input": "q", "documents": "scan.pdf"}], *tracks)
    lines = str(refused.value).splitlines()
    assert [line.split("'")[1] for line in lines] == ["reading", "embedded", "old", "agent", "code"]
    assert all("scan.pdf" in line for line in lines)
    with pytest.raises(InputError, match="21 images, and the limit is 20"):
        run([{"input": "q", "documents": "long.pdf"}], provider.track())
    assert provider.requests == []


def test_scanned_pages_among_text_are_left_out_only_when_asked(workspace, write, run, provider):
    workspace.documents.add(write("mixed.pdf", pdf("MARKER", None)))
    cases = [{"input": "q", "documents": "mixed.pdf", "expected": "a"}]
    agent = {"name": "agent", "http": {"url": f"{provider.origin}/api/a", "body": "{query}"}}
    with pytest.raises(InputError) as refused:
        run(cases, agent, {"name": "code", "function": lambda text: text})
    assert str(refused.value).count("would miss 1 scanned page of the document 'mixed.pdf'") == 2
    assert provider.received == []
    _, coded = run(cases, agent | {"pdf": "text"}, {"function": lambda text, files, context: context})
    assert "MARKER" in provider.received[0].body
    assert "MARKER" in rows_of(workspace, coded)[0]["output"]


def test_an_agent_is_given_the_file_as_base64_or_in_a_form(workspace, write, run, provider):
    workspace.documents.add(write("Prüfung 1.png", png()))
    provider.serve = lambda call: {"text": "ok"}
    url, cases = f"{provider.origin}/api/read", [{"input": "Read it", "documents": "Prüfung 1.png"}]
    body = {"q": "{query}", "data": "{file.base64}", "name": "{file.name}", "type": "{file.type}"}
    run(cases, {"name": "json", "http": {"url": url, "body": body}, "answer": "text"})
    form = {"url": url, "multipart": True, "body": {"scan": "{file.content}", "hint": "{query}"}}
    run(cases, {"name": "form", "http": form, "answer": "text"})
    assert [call.body for call in provider.received] == [
        {
            "q": "Read it",
            "data": base64.b64encode(png()).decode(),
            "name": "Prüfung 1.png",
            "type": "image/png",
        },
        {"scan": ("Prüfung 1.png", "image/png", png()), "hint": "Read it"},
    ]
    with pytest.raises(InputError, match="multipart"):
        run(cases, {"name": "wrong", "http": form | {"multipart": False}})


def test_sroie_s_receipts_reach_a_function_and_a_model_and_are_read_as_printed(
    workspace, public_data, provider
):
    folder, got = public_data / "sroie", {}
    with (folder / "receipts.csv").open(encoding="utf-8") as file:
        printed = {row.pop("file"): row for row in csv.DictReader(file)}
    days = "06-03 25-09 04-05 17-06 14-03 30-04 28-05 20-03 27-03 27-06".split()  # noqa: SIM905
    totals = [54.5, 28.4, 20.4, 28.3, 8.2, 1.38, 5, 102, 12, 152]

    def extract(text, files):
        ((name, content, _),) = files
        got[name], at = content, [*printed].index(name)
        date = f"{2017 if name == '326.jpg' else 2018}-{days[at][3:]}-{days[at][:2]}"
        company = printed[name]["company"].replace(".", "").title()
        return json.dumps(printed[name] | {"company": company, "date": date, "total": totals[at] + (at == 9)})

    provider.answer = lambda body: "{}"
    dataset = {
        "file": str(folder / "receipts.csv"),
        "input": "file",
        "fields": ["company", "date", "address", "total"],
        "attachments": [str(folder / name) for name in printed],
    }
    ours, theirs = workspace.run(
        {"name": "b", "dataset": dataset, "tracks": [{"function": extract}, provider.track()]}
    )
    files = {name: (folder / name).read_bytes() for name in printed}
    assert got == files
    assert sorted(picture for body in provider.requests for picture in pictures(body)) == sorted(
        files.values()
    )
    assert [row["reason"] for row in rows_of(workspace, ours) if row["verdict"] != "pass"] == [
        "Wrong or missing: 'total'. Got '153', expected 'RM152.00'."
    ]
    assert "614.jpg" in workspace.comparing.report(ours, theirs, file_format="csv").decode()


@pytest.mark.parametrize("cells", [("scans/r1.png", "scans\\r2.png"), ("r1", "r2")])
def test_a_column_may_name_files_with_a_path_or_without_an_ending(workspace, write, cells):
    files = [write(f"r{size}.png", saved(marked((size, 9)), "PNG")) for size in (1, 2)]
    dataset = workspace.datasets.import_file(
        write("d.csv", "input,file\nq,{}\nr,{}\n".format(*cells)), attachments=files
    )
    assert [case.steps[0].documents for case in workspace.cases.all(dataset)] == [
        (own.id,) for own in workspace.documents.all()
    ]


def test_long_receipts_and_deep_scans_stay_readable_and_half_a_file_is_refused(workspace, write, sent):
    strips = pictures(sent("long.png", saved(marked((600, 5000)), "PNG")))
    assert [corners(strip)[0] for strip in strips] == [(600, 2000), (600, 2000), (600, 1200)]
    deep = marked((40, 40)).convert("I").point(lambda shade: shade * 16).convert("I;16")
    assert corners(*pictures(sent("deep.tif", saved(deep, "TIFF"))))[1] == [True, False, False, False]
    whole = saved(Image.effect_noise((400, 400), 50), "JPEG")
    with pytest.raises(InputError, match="damaged"):
        workspace.documents.add(write("half.jpg", whole[: len(whole) // 2]))


def test_equal_files_may_come_under_two_names(workspace, write):
    files = [write(name, png()) for name in ("a.png", "copy of a.png")]
    dataset = workspace.datasets.import_file(
        write("d.csv", "input,file\nq,a.png\nr,copy of a.png\n"), attachments=files
    )
    assert [case.steps[0].documents for case in workspace.cases.all(dataset)] == [
        (workspace.documents.all()[0].id,)
    ] * 2


def test_a_name_means_the_file_that_just_came_under_it(workspace, write):
    first, second = (workspace.documents.add(write(f"{at}.txt", f"Text {at}")).id for at in (1, 2))
    swapped = [write("1.txt", "Text 2"), write("2.txt", "Text 1")]
    dataset = workspace.datasets.import_file(
        write("d.csv", "input,file\nq,1.txt\nr,2.txt\n"), attachments=swapped
    )
    assert [case.steps[0].documents for case in workspace.cases.all(dataset)] == [(second,), (first,)]


def test_reports_name_the_document(workspace, write, run):
    workspace.documents.add(write("invoice-7.png", png()))
    cases = [{"input": "Read it", "documents": "invoice-7.png", "expected": "a", "old": "a", "new": "b"}]
    runs = run(cases, {"recorded": "old"}, {"recorded": "new"})
    for file_format in ("html", "md", "csv"):
        assert b"invoice-7.png" in workspace.comparing.report(*runs, file_format=file_format)
        assert b"invoice-7" not in workspace.comparing.report(*runs, file_format=file_format, with_text=False)


@pytest.mark.parametrize(
    ("rule", "expected", "given", "is_right"),
    [
        (None, "Acme Corp", "Acme Corp.", True),
        (None, "NO. 76, JALAN SS15/4B", "No 76 Jalan SS 15/4B", True),
        (None, "DE12 3456", "DE123456", True),
        (None, "LEVEL 2, 27, JALAN 7/4,81200", "Level 2\n27 Jalan 7/4, 81200", True),
        (None, "03-1234 5678", "0312345678", True),
        (None, "1-12-2018", "11-2-2018", False),
        (None, "1,5", "15", False),
        (None, "1.38", "13.8", False),
        (None, "-5", "5", False),
        (None, "C++", "C", False),
        (None, "a.b@example.com", "ab@example.com", False),
        (None, "-", "", False),
        ("exact", "Acme Corp", "Acme Corp.", False),
        ("exact", "Acme", "ACME", False),
        ("similar", "Western Eastern Stationery", "Westem Eastern Stationary", True),
        ("similar 95%", "Western Eastern Stationery", "Westem Eastern Stationary", False),
        ("within 0.05", "RM20.40", 20.45, True),
        ("within 0.05", "RM20.40", 20.46, False),
        ("within 1%", "200", "202", True),
        ("within 1%", "200", None, False),
    ],
)
def test_a_field_s_rule(rule, expected, given, is_right):
    scorer = FieldMatch(fields={"value": rule} if rule else {})
    assert scorer(json.dumps({"value": given}), expected_fields={"value": expected}).passed is is_right


def test_rules_reach_line_items_and_a_wrong_one_is_refused(run):
    lines = [{"item": "Tube", "price": "4.20"}, {"item": "Chain", "price": "32.95"}]
    said = json.dumps({"lines": [{"item": "Chain", "price": 33}, {"item": "Tube", "price": 4.2}]})
    cases = [{"input": "q", "expected": {"lines": lines}, "said": said}]

    def passed(**rules):
        return run(cases, {"recorded": "said"}, metrics=[{"type": "field_match", "fields": rules}])[
            0
        ].summary.passed

    assert (passed(), passed(**{"lines.price": "within 0.1"})) == (0, 1)
    with pytest.raises(InputError, match="a rule for 'prize'"):
        passed(prize="exact")
    with pytest.raises(InputError, match="is no rule"):
        passed(lines="roughly")
