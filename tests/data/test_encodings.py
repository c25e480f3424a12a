"""Unicode is read with no setting. Any other encoding is refused until it is named, and is never guessed."""

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from lstm_ls.data.encoding import decode
from lstm_ls.data.entries import Findings
from lstm_ls.data.read import read_catalog
from lstm_ls.runtime.errors import UserError

pytestmark = pytest.mark.quick

WITH_A_MARK = ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]
NOT_RECOGNISED = [
    ("cp1252", "Zwei Mädchen spielen Fußball"),
    ("cp1252", "Une fillette s’élance dans l’eau"),
    ("cp1252", "the man cut a potato in a café"),
    ("mac_roman", "Un niño está tocando"),  # cp1252 would read its letters as punctuation
    ("cp1250", "Un bărbat aleargă"),  # as cp1252: "Un bãrbat aleargã"
    ("cp1254", "Kadın soğan doğruyor"),  # as cp1252: "Kadýn soðan doðruyor"
    ("cp1251", "Человек бежит по улице"),
    ("shift_jis", "男の人が走っている"),
    ("gbk", "一个男人在跑步"),
    ("utf-16-le", "a man runs"),
    ("utf-16-be", "a man in a café"),
]


def table(caption):
    return f"clip,caption\r\na,{caption}\r\n"


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\r\x1a\ufeff"), max_size=20))
@example("½ ¼ ¾ a man is")
@example("\x1b[32m♪♫\x1b[0m")
@example("# coding: cp1251 é")
def test_any_unicode_text_is_read_exactly(text):
    assert decode(text.encode(), "a.txt", None, Findings()) == text
    for encoding in WITH_A_MARK:
        assert decode(f"\ufeff{text}".encode(encoding), "a.txt", None, Findings()) == text


@pytest.mark.parametrize(("encoding", "caption"), NOT_RECOGNISED)
def test_another_encoding_is_refused_until_it_is_named(pairs, refusal, encoding, caption):
    message = refusal(table(caption).encode(encoding))
    assert "captions.dat, line " in message and "`encoding`" in message and "--encoding" in message
    assert pairs(table(caption).encode(encoding), encoding=encoding) == [("a", caption)]


@pytest.mark.parametrize("text", ["the man cut a potatoe café", "the man cut a potato café"])
def test_a_lone_caption_is_not_taken_for_utf16_whatever_its_length(text):
    with pytest.raises(UserError, match="line 1: this is not UTF-8 text"):
        decode(text.encode("cp1252"), "a.txt", None, Findings())


def test_the_line_of_the_one_byte_that_is_not_utf8_is_named(refusal):
    content = table("café").encode() + b"b,a dog runs\n" * 1000 + "c,thé\n".encode("cp1252")
    assert "line 1003: this is not UTF-8 text" in refusal(content)


@pytest.mark.parametrize("encoding", WITH_A_MARK)
def test_a_byte_order_mark_overrules_the_setting(pairs, encoding):
    assert pairs(f"\ufeff{table('Zoë 猫')}".encode(encoding), encoding="cp1251") == [("a", "Zoë 猫")]


def test_utf8_files_among_others_are_read_right_and_named(write, dataset, tmp_path):
    for name, encoding in {"new": "utf-8", "old": "cp1252"}.items():
        write(f"{name}.mp4")
        write(f"{name}.txt", "a café".encode(encoding))
    catalog = read_catalog(dataset(videos=tmp_path, encoding="cp1252"))
    assert catalog.captions["caption"].tolist() == ["a café", "a café"]
    assert f"not read as cp1252: 1 ({tmp_path / 'new.txt'})" in "\n".join(catalog.notes)


def test_a_named_encoding_of_seven_bits_is_used(pairs):
    assert pairs(table("走る").encode("iso2022_jp"), encoding="iso2022_jp") == [("a", "走る")]


@pytest.mark.parametrize("saved_as", ["utf-8", "cp1252"])
def test_an_unknown_encoding_is_named(refusal, saved_as):
    assert "no text encoding 'klingon'" in refusal(table("café").encode(saved_as), encoding="klingon")


def test_text_that_does_not_fit_the_named_encoding_is_refused(refusal):
    assert "line 2: this is not ascii text" in refusal(table("café").encode("cp1252"), encoding="ascii")
