"""Word files, PDFs, workbooks and notebooks, through `read_file` and `grep`."""

import datetime
import re
import time
import zipfile

import docx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from support.documents import PICTURE, write_notebook, write_pdf, write_workbook
from support.workspaces import put

from edge_agent.errors import ToolError
from edge_agent.tools import apart
from edge_agent.tools.documents import document_lines, parts, read_document


def test_word(root, call):
    document = docx.Document()
    document.add_heading("Lease", 2)
    paragraph = document.add_paragraph("The re")
    paragraph.add_run("nt is ").bold = True
    paragraph._p.append(parse_xml(f"<w:del {nsdecls('w')}><w:r><w:delText>800</w:delText></w:r></w:del>"))
    paragraph._p.append(parse_xml(f"<w:ins {nsdecls('w')}><w:r><w:t>950 €</w:t></w:r></w:ins>"))
    for cell, text in zip(document.add_table(1, 3).rows[0].cells, ["Deposit", "", "two\nmonths"], strict=True):
        cell.text = text
    document.sections[0].footer.paragraphs[0].text = "Draft 7"
    document.save(root / "Lease.DOCX")
    expected = "1: ## Lease\n2: The rent is 950 €\n3: Deposit |  | two months\n4: Draft 7"
    assert call("read_file", path="Lease.DOCX") == expected
    assert call("grep", pattern="rent") == "Lease.DOCX:2: The rent is 950 €"


def test_pdf(root, call):
    write_pdf(root / "a.pdf", "Pump manual\nModel X", "", PICTURE, "Torque: 12 Nm")
    assert call("read_file", path="a.pdf", end=2).startswith("[page 1]\n1: Pump manual\n2: Model X\n[2 lines more.")
    assert call("read_file", path="a.pdf", start=4) == "[page 4]\n4: Torque: 12 Nm"
    assert document_lines(root / "a.pdf")[3] == ("page 4", "Torque: 12 Nm")
    hit, note = call("grep", pattern="^Torque", is_regex=True).split("\n")
    assert hit == "a.pdf:4: [page 4] Torque: 12 Nm" and re.search("Not searched.*a.pdf.*page 3", note)
    assert "has only 4 lines" in call("read_file", path="a.pdf", start=5)


def test_a_pdf_that_only_forbids_changes_is_read(root):
    write_pdf(root / "a.pdf", "Open to all", user_password="", owner_password="x")
    assert read_document(root / "a.pdf") == [("page 1", "Open to all")]


def test_workbook(root, call):
    rows = [["item", "cost"], [], ["rent", 0.1 + 0.2, datetime.datetime(2024, 3, 1)], ["all", "=B3*2"]]
    write_workbook(root / "b.xlsx", Empty=[], Budget=rows)
    expected = "item | cost\nrent | 0.3 | 2024-03-01\nall | [formula with no saved result]"
    assert read_document(root / "b.xlsx") == [("sheet Budget", expected)]
    assert call("grep", pattern="rent") == "b.xlsx:2: [sheet Budget] rent | 0.3 | 2024-03-01"


def test_a_formula_gives_its_saved_result(root):
    write_workbook(root / "new.xlsx", S=[[1], [2], ["=A1+A2"], [4], ['=""', 5]])
    with zipfile.ZipFile(root / "new.xlsx") as new, zipfile.ZipFile(root / "saved.xlsx", "w") as saved:
        for name in new.namelist():
            data = re.sub(rb"(A2</f>)<v ?(/>|></v>)", rb"\1<v>3</v>", new.read(name))
            saved.writestr(name, data.replace(b'<c r="A5"', b'<c r="A5" t="str"'))
    assert read_document(root / "saved.xlsx") == [("sheet S", "1\n2\n3\n4\n | 5")]


def test_notebook(root, call):
    picture = {"data": {"image/png": "QUJD" * 9999, "text/plain": ["<Figure>"]}}
    log = {"text": [f"epoch {n}\n" for n in range(999)]}
    write_notebook(root / "n.ipynb", ['x = "é"\n\nplot(x)', picture], ["fit()", log, {"ename": "E", "evalue": "no"}])
    shown = call("read_file", path="n.ipynb")
    assert shown.startswith('[cell 1]\n1: x = "é"\n2: \n3: plot(x)\n[cell 1 output]\n4: <Figure>\n[cell 2]\n5: fit()')
    assert "[output cut]" in shown and "epoch 998" in shown and shown.endswith("E: no") and len(shown) < 1200
    assert call("grep", pattern='"é"') == 'n.ipynb:1: [cell 1] x = "é"'


def test_following_the_cuts_shows_a_long_paragraph_whole(root, call):
    text = " ".join(f"word{n}" for n in range(3000))
    write_notebook(root / "n.ipynb", [text])
    shown, start = "", 1
    while start:
        result = call("read_file", path="n.ipynb", start=start)
        shown += "".join(re.findall(r"^\d+: (.*)", result, re.MULTILINE))
        start = (more := re.search(r"start=(\d+)", result)) and more[1]
    assert shown == text


@pytest.mark.parametrize(
    ("name", "make", "cause"),
    [
        ("a.pdf", lambda path: write_pdf(path, PICTURE), "scan"),
        ("a.pdf", lambda path: write_pdf(path, "x", user_password="x"), "password"),
        ("a.docx", lambda path: path.write_bytes(b"\xd0\xcf\x11\xe0\0"), "password"),
        ("a.xlsx", lambda path: path.write_bytes(b"\xd0\xcf\x11\xe0\0"), "password"),
        ("a.ipynb", lambda path: write_notebook(path, ["x" * 5_000_001]), "over 5,000,000"),
        *[(f"a.{end}", lambda path: path.write_text("{x"), "damaged") for end in ("pdf", "docx", "xlsx", "ipynb")],
    ],
)
def test_what_cannot_be_read_is_named(root, call, name, make, cause):
    make(root / name)
    assert re.match(f"ERROR: '{name}'.*{cause}", call("read_file", path=name))
    assert re.search(f"Not searched.*{name}.*{cause}", call("grep", pattern="x"))


def test_a_changed_document_is_read_again(root):
    for text in ("one", "two"):
        write_notebook(root / "n.ipynb", [text])
        assert read_document(root / "n.ipynb") == [("cell 1", text)]


def test_keys_are_masked(root, monkeypatch):
    monkeypatch.setenv("MY_API_KEY", "sk-0123456789")
    write_notebook(root / "n.ipynb", ["x" * 995 + "sk-0123456789"])
    assert "".join(line.text for line in document_lines(root / "n.ipynb")) == "x" * 995 + "[key]"


def test_limits_stop_the_reader_and_the_next_file_is_read(root, monkeypatch):
    with pytest.raises(ToolError, match=r"more than 0\.1 seconds"):
        apart.call_apart(time.sleep, 60, seconds=0.1)
    with zipfile.ZipFile(root / "big.docx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", "<d>" + "<p/>" * 5_000_000 + "</d>")
    with monkeypatch.context() as patch, pytest.raises(ToolError, match="more than 100 MB of memory"):
        patch.setattr(apart, "MAX_MEMORY_MB", 100)
        read_document(root / "big.docx")
    write_notebook(root / "n.ipynb", ["fine"])
    assert read_document(root / "n.ipynb") == [("cell 1", "fine")]
    monkeypatch.setattr(parts, "MAX_DOCUMENT_BYTES", 10)
    with pytest.raises(ToolError, match="is over"):
        read_document(root / "n.ipynb")


def test_the_reader_imports_nothing_from_the_current_folder(root, monkeypatch):
    put(root, {"openpyxl.py": "raise SystemExit", "json.py": "raise SystemExit"})
    write_workbook(root / "b.xlsx", S=[["x"]])
    monkeypatch.chdir(root)
    monkeypatch.setattr("sys.path", ["", *apart.sys.path])
    apart._retire_all()
    assert read_document(root / "b.xlsx") == [("sheet S", "x")]
