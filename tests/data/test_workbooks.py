import datetime
import io
import zipfile

import openpyxl
import pytest


def saved(*sheets, prepare=None):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets:
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    if prepare:
        prepare(book)
    book.save(content := io.BytesIO())
    return content.getvalue()


def edited(content, old, new):
    result = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(content)) as source,
        zipfile.ZipFile(result, "w", zipfile.ZIP_DEFLATED) as to,
    ):
        assert old in source.read("xl/worksheets/sheet1.xml")
        for name in source.namelist():
            to.writestr(name, source.read(name).replace(old, new) if "sheet1" in name else source.read(name))
    return result.getvalue()


HEADER = ["clip", "caption"]
SMALL = saved(("One", [HEADER, ["a", "a man"], ["b", "a dog"]]))


def test_cells_are_read_as_they_are_shown(pairs):
    def pad(book):
        book["One"]["B5"].number_format = "000"

    rows = [["Our clips"], [], [None, "Video", "Caption"], [None, 12.0, "two\nlines"], [None, 7, 42]]
    assert pairs(saved(("One", rows), prepare=pad)) == [("007", "42"), ("12", "two lines")]


def test_times_in_every_kind_of_cell(read):
    def as_typed(book):
        book["One"]["B4"].number_format = "h:mm"

    starts = [
        1.5,
        datetime.time(0, 1, 2, 250_000),
        datetime.time(1, 30),
        datetime.timedelta(hours=25),
        "0:07",
    ]
    rows = [["video", "start", "caption"], *([f"v{n}", start, "a man"] for n, start in enumerate(starts))]
    catalog = read(saved(("One", rows), prepare=as_typed))
    assert catalog.clips["start"].tolist() == [1.5, 62.25, 90, 90_000, 7]
    assert any("h:mm" in note and "row 4" in note for note in catalog.notes)


def test_a_merged_cell_names_each_of_its_rows(pairs):
    rows = [HEADER, ["a", "one"], [None, "two"], ["b", "three"]]
    content = saved(("One", rows), prepare=lambda book: book["One"].merge_cells("A2:A3"))
    assert pairs(content) == [("a", "one"), ("a", "two"), ("b", "three")]


def test_sheets_may_be_splits_and_others_are_noted(read):
    def hide(book):
        book["Old"].sheet_state = "hidden"

    sheets = [(title, [HEADER, [title.lower(), "a man"]]) for title in ("Train", "Val", "Test", "Old")]
    catalog = read(saved(("About", [["Made in May"]]), *sheets, prepare=hide))
    assert catalog.clips["split"].tolist() == ["test", "train", "validation"]
    assert all(title in "".join(catalog.notes) for title in ("'About'", "'Old'"))


def test_a_problem_names_the_sheet_and_the_row(refusal):
    message = refusal(saved(("One", [HEADER, [], ["#NAME?", "a man"], ["=A1", "never computed"]])))
    assert "sheet 'One', row 3: #NAME?" in message
    assert "sheet 'One', row 4: the clip is not named" in message


@pytest.mark.parametrize("size", [b"A1:A1", b"A1:XFD1048576"])
def test_a_wrongly_declared_size_is_ignored(pairs, size):
    assert pairs(edited(SMALL, b"A1:B3", size)) == [("a", "a man"), ("b", "a dog")]


def test_bombs_are_refused(refusal):
    assert "unpacks to 20 MB" in refusal(edited(SMALL, b"<sheetData>", b"<sheetData>" + b" " * 20_100_000))
    far = b"".join(b'<row r="%d"><c r="XFD%d"/></row>' % (n, n) for n in range(4, 1000))
    assert "which is the limit" in refusal(edited(SMALL, b"</sheetData>", far + b"</sheetData>"))
    assert "which is the limit" in refusal(edited(SMALL, b'<row r="3"', b'<row r="2000000000"'))
    entities = b"".join(b'<!ENTITY e%d "%s">' % (n + 1, b"&e%d;" % n * 10) for n in range(9))
    laughs = edited(SMALL, b"<worksheet", b'<!DOCTYPE w [<!ENTITY e0 "ha">%s]><worksheet' % entities)
    assert "not a readable xlsx" in refusal(edited(laughs, b"<sheetData>", b"<sheetData>&e9;"))


@pytest.mark.parametrize(
    "content", [SMALL[:300], b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600)], ids=["cut", "xls"]
)
def test_other_office_files_get_a_remedy(refusal, content):
    assert "Save it as .xlsx" in refusal(content)
