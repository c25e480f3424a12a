"""CSV and TSV, as people save them."""

import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lstm_ls.data import limits
from lstm_ls.data.read import read_captions
from lstm_ls.runtime.errors import UserError

pytestmark = pytest.mark.quick

ROWS = [("-4wsuP", "A café, José’s"), ("007", 'She says "hi"'), ("N/A", "N/A"), ("null", "one; two")]
CLEAN = 'clip,caption\n-4wsuP,"A café, José’s"\n007,"She says ""hi"""\nN/A,N/A\nnull,one; two\n'
BODY = CLEAN.partition("\n")[2]


def written(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


SAVED = {
    **{name: CLEAN.encode(name) for name in ("utf-8", "utf-8-sig", "utf-16", "utf-32")},
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.rstrip(),
    **{f"separator {mark!r}": written([("clip", "caption"), *ROWS], delimiter=mark) for mark in ";\t|"},
    "sep line": "sep=;\n" + written([("clip", "caption"), *ROWS], delimiter=";"),
    "all quoted": written([("clip", "caption"), *ROWS], quoting=csv.QUOTE_ALL),
    "other order": written([("Description", "notes", "File Name"), *((b, "x", a) for a, b in ROWS)]),
    "header case and spaces": " Video ID , CAPTION \n" + BODY,
    "title": 'Our "best" clips, 2024\n\n' + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n,\n\n"),
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "index column": written([("", "clip", "caption"), *((n, *row) for n, row in enumerate(ROWS))]),
    "quoted line break": CLEAN.replace("café, ", "café,\r\n"),
    "spaces around quotes": CLEAN.replace(',"A café, José’s"', ', "A café, José’s" '),
    "decomposed": CLEAN.replace("é", "e\u0301"),
    "invisible": CLEAN.replace("She ", "\ufeffShe\xa0").replace("007", "007\u200b"),
    "line separator": CLEAN.replace("one; ", "one;\u2028"),
    "guarded ids": CLEAN.replace("007", '="007"').replace("-4wsuP", "'-4wsuP"),
    "two files joined": CLEAN.replace("N/A,N/A", "\ufeffclip,caption\nN/A,N/A"),
    "no header": BODY,
    "colour codes": CLEAN.replace("one;", "\x1b[32mone\x1b[0m;"),
    "pasted from a chat": f"```csv\n{CLEAN}```\n",
    "unquoted tsv": "".join(f"{clip}\t{caption}\n" for clip, caption in ROWS),
}


@pytest.mark.parametrize("form", SAVED)
def test_every_way_of_saving_reads_the_same(pairs, form):
    assert pairs(SAVED[form]) == ROWS


WORDS = st.text("abÉß猫\"',;|\\#=", min_size=1, max_size=6)


@given(
    captions=st.lists(st.lists(WORDS, min_size=2, max_size=4).map(" ".join), min_size=1, max_size=6),
    separator=st.sampled_from(",;\t|"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_what_the_csv_module_writes_comes_back(tmp_path_factory, captions, separator, encoding):
    rows = [[f"{number:03}", caption] for number, caption in enumerate(captions)]
    path = tmp_path_factory.getbasetemp() / "written.csv"
    path.write_bytes(written([("clip", "caption"), *rows], delimiter=separator).encode(encoding))
    assert read_captions(path)[["clip", "caption"]].to_numpy().tolist() == rows


@given(st.lists(st.sampled_from([*',;\t\n\n"{}[]: #/', "clip", "caption", "start", "a1", "1", "-->", "é"])))
def test_any_text_gives_captions_or_a_message(tmp_path_factory, pieces):
    path = tmp_path_factory.getbasetemp() / "noise.txt"
    path.write_text("".join(pieces), encoding="utf-8")
    try:
        assert (read_captions(path)["caption"] != "").all()
    except UserError as error:
        assert str(path) in str(error)


def test_unquoted_tsv_keeps_its_quotation_marks_and_its_rows(pairs):
    text = 'v1\t"Stop" he says\nv2\t"a man runs\nv3\ta dog\nv4\ta nail of 9"\n'
    assert [caption for _, caption in pairs(text)] == [
        '"Stop" he says',
        '"a man runs',
        "a dog",
        'a nail of 9"',
    ]


def test_colour_codes_around_a_line_make_no_other_clip(pairs):
    assert pairs("\x1b[32mv1 a man runs\x1b[0m\nv1 he jogs\n") == [("v1", "a man runs"), ("v1", "he jogs")]


def test_an_unclosed_quotation_mark_does_not_swallow_rows(refusal):
    assert "line 2: a quotation mark" in refusal('clip,caption\nv1,"a man\nv2,a dog\nv3,a nail of 9"\n')


def test_every_problem_is_listed_with_its_line(refusal):
    message = refusal(
        "clip,split,start,end,caption\n"
        'a,train,,,"two\nlines"\n'
        "a,test,,,again\n"
        ",train,,,no name\n"
        "b,tran,,,a typo\n"
        "c,train,soon,,no time\n"
        "d,train,9,4,backwards\n"
        "e,train,,,a man, a dog\n"
        "#NAME?,train,,,a formula\n"
    )
    for expected in (
        "7 problems",
        "line 4: 'a' is in two splits",
        "line 5: the clip is not named",
        "line 6: 'tran' is not a split",
        "line 7, start: 'soon' is not a time",
        "line 8: the end (4 s) is not after",
        "line 9: there are 6 cells for 5 columns",
        "line 10: #NAME? is a spreadsheet's error",
    ):
        assert expected in message


def test_whatever_is_passed_over_gets_a_note(read):
    catalog = read("A title\nclip,caption,mood\na,a man runs,glad\na,,\nb,,\n# a comment\n,,sad\n")
    assert catalog.captions["caption"].tolist() == ["a man runs"]
    notes = "\n".join(catalog.notes)
    for expected in (
        "line 1",
        "Not used: 'mood'",
        "Ignored empty captions: 2",
        "left out: 1 (b)",
        "line 6",
        "line 7",
    ):
        assert expected in notes


def test_numbered_caption_columns_are_all_read_and_repeats_kept(pairs):
    text = "id,Caption 1,Caption 2,caption_3\nb,x y,,x y\na,p,q,r\n"
    assert pairs(text) == [("a", "p"), ("a", "q"), ("a", "r"), ("b", "x y"), ("b", "x y")]


def test_columns_can_be_named(pairs, refusal):
    text = "Title\nid,Reel,caption,What happens\n1,r1,no,a man runs\n"
    assert pairs(text, columns={"clip": "reel", "caption": "What happens"}) == [("r1", "a man runs")]
    assert "no column 'Real' (`columns.clip`) among 'id', 'Reel'" in refusal(text, columns={"clip": "Real"})


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("reel,story\nr1,a man runs\nr2,a dog sits\n", "no clip and no caption column among 'reel', 'story'"),
        ("clip,story\nr1,a man runs\n", "no caption column"),
        ("clip,text,description\nr1,a,b\n", "could be in 'description' or 'text'"),
        ("clip,Clip,caption\na,b,c\n", "two columns are headed"),
        ("v1,train,a man runs\nv2,test,a dog sits\n", "Head the columns"),
        ("a man runs,v1\na dog sits,v2\n", "Head the columns"),
        ("A man runs.\nA dog sits.\n", "no caption format was recognised"),
        ("clip,caption\n", "there are no captions"),
        ("", "there are no captions"),
        (bytes(range(256)) * 4, "line 2: this is not UTF-8 text"),
        ("clip,caption\na,b\nc,d\0e\n", "line 3: this is not text"),
    ],
)
def test_what_is_ambiguous_or_wrong_is_refused(refusal, content, expected):
    assert expected in refusal(content)


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        *[("75", 75), ("75.5", 75.5), ("75,5", 75.5), ("75.5 s", 75.5), ("1:15", 75), ("1.250", 1.25)],
        *[("01:01:15,250", 3675.25), ("90:00", 5400), ("1,234.5", 1234.5), ("1.234,5", 1234.5)],
    ],
)
def test_times(read, text, seconds):
    assert read(f"video\tStart (s)\tcaption\ntalk\t{text}\ta man\n").clips["start"].tolist() == [seconds]


@pytest.mark.parametrize("text", ["-1", "1:75", "1:75:00", "inf", "1e99", "00:00:01:12", "1,250"])
def test_doubtful_times_are_refused(refusal, text):
    assert f"line 2, start: '{text}'" in refusal(f"video\tstart\tcaption\ntalk\t{text}\ta man\n")


def test_other_times_show_which_mark_is_decimal(read, refusal):
    assert read("video\tstart\tend\tcaption\nt\t1,250\t2,5\ta man\n").clips["start"].tolist() == [1.25]
    assert "could be 1.250 or 1250" in refusal("video;start;end;caption\nt;2,5;1.250;a man\n")


def test_microsofts_corpus_gives_english_captions_of_cut_files(read):
    catalog = read(
        "VideoID,Start,End,WorkerID,Source,AnnotationTime,Language,Description\n"
        '-4wsuP_jDBc,5,15,1,clean,9,English,"A squirrel\neats."\n'
        "-4wsuP_jDBc,5,15,2,unverified,9,English,N/A\n"
        "-4wsuP_jDBc,5,15,3,clean,9,French,Un écureuil.\n"
        "-4wsuP_jDBc,5,15,4,clean,9,English,\n"
    )
    assert catalog.captions["caption"].tolist() == ["A squirrel eats.", "N/A"]
    clip = catalog.clips.iloc[0]
    assert (clip["clip"], clip["video"], clip["source"]) == ("-4wsuP_jDBc_5_15",) * 2 + ("-4wsuP_jDBc",)
    assert catalog.clips[["start", "end"]].isna().all(axis=None)
    assert any("Ignored rows of MSVD's corpus that are not in English: 1" in note for note in catalog.notes)


def test_limits(read, refusal, write, dataset):
    assert len(read(f"clip,caption\na,{'x' * limits.CAPTION_CHARACTERS}\n").captions) == 1
    assert "line 2: the caption has 5,001" in refusal(f"clip,caption\na,{'x' * 5001}\n")
    assert "line 2: the clip's name is longer" in refusal(f"clip,caption\n{'x' * 1001},a\n")
    assert "more than 2,000,000 lines" in refusal("clip,caption\n" + "a,b\n" * limits.ROWS)
    with (path := write("huge.csv")).open("wb") as file:
        file.truncate(limits.FILE_BYTES + 1)
    with pytest.raises(UserError, match="larger than 500 MB"):
        read_captions(path)


def test_a_caption_in_the_first_column_is_never_a_comment(pairs):
    assert pairs("caption,clip\n# 1 in a race,a\n# a remark\n") == [("a", "# 1 in a race")]


def test_a_very_long_time_is_refused(refusal):
    assert "is not a time" in refusal(f"clip,start,caption\na,{'1' * 100_000}x,b\n")


def test_lsmdc_survives_a_spreadsheet(pairs):
    row = [
        "1_Film_00.00.01.500-00.00.06.000",
        *["00.00.01.500", "00.00.06.000"] * 2,
        'A sign says "Go; now".',
    ]
    for text in ("\t".join(row), written([row], delimiter="\t"), written([row], delimiter=";")):
        assert pairs(text) == [(row[0], row[5])]


@pytest.mark.parametrize("start", ["Begin (s)", "begin_sec", "Begin in seconds", "Start in s"])
def test_a_unit_in_the_header_does_not_hide_the_start(read, start):
    assert read(f"video,{start},End (s),caption\ntalk,5,9,a man\n").clips["start"].tolist() == [5]


def test_a_unit_does_not_settle_a_doubtful_time(refusal):
    assert "could be 1.250 or 1250" in refusal("video\tstart\tend\tcaption\nt\t1,250 s\t1,310.5 s\ta man\n")


def test_an_unused_column_of_predictions_is_named(write, caplog):
    read_captions(write("a.csv", "clip,caption,prediction\na,a man runs,a dog sits\n"))
    assert "'prediction'" in caplog.text
