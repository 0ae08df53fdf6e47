import io
import json
import socket
import time

import openpyxl
from fpdf import FPDF
from PIL import Image


def echo_cases(count):
    return [{"id": str(number), "input": f"q{number}", "expected": f"q{number}"} for number in range(count)]


def turns(count, agent):
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() - 60))
    return [{"id": str(number), "time": now, "agent": agent} for number in range(count)]


def rows_of(workspace, run):
    return json.loads(workspace.runs.export(run))["rows"]


def pairs(cases):
    return [(case["input"], case["expected"]) for case in cases]


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.05)
    return result


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def png():
    output = io.BytesIO()
    Image.new("RGB", (8, 8), "teal").save(output, "PNG")
    return output.getvalue()


def pdf(*pages):
    """A page that is None holds only a picture, as a scan does."""
    document = FPDF()
    document.set_font("Helvetica")
    for text in pages:
        document.add_page()
        if text is None:
            document.image(io.BytesIO(png()), w=150)
        else:
            document.cell(text=text)
    return bytes(document.output())


def xlsx(sheets, adjust=lambda workbook: None):
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    adjust(workbook)
    output = io.BytesIO()
    workbook.save(output)
    return output.getvalue()


def files_holding(folder, text):
    """Their names, whatever the case of its letters."""
    files = (path for path in folder.rglob("*") if path.is_file())
    return sorted(path.name for path in files if text.lower().encode() in path.read_bytes().lower())
