import unicodedata

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from lstm_ls.data.tokens import join, tokenize


@pytest.mark.parametrize(
    ("caption", "words"),
    [
        ("A man, (smiling) runs...", "a man smiling runs"),
        ("The dog’s owner DOESN'T say 'sit'.", "the dog's owner doesn't say sit"),
        ("A T-shirt - red—blue -- and/or snake_case", "a t-shirt red blue and or snake case"),
        ("3.5 km, 1,000 men at 10:30. 2 pay $5, 50% off", "3.5 km 1,000 men at 10:30 2 pay $5 50% off"),
        ("AT&T in the U.S.A. Ends.Starts", "at&t in the u.s.a ends starts"),
        ("one\ttwo\u00a0three\u2028four\u200bfive", "one two three four five"),
        ("\ufeffgui\u00adtar ｇｕｉｔａｒ ﬁsh Nike™ 🐕 ❤️", "guitar guitar fish nike"),
        ("Cafe\u0301 CAFÉ Straße", "café café straße"),
        ("İstanbul ΣΚΎΛΟΣ Собака", "istanbul σκύλος собака"),
        ("एक आदमी दौड़ रहा है।", "एक आदमी दौड़ रहा है"),
        ("رجلٌ يركض، می\u200cدود", "رجلٌ يركض می\u200cدود"),
        ("남자가 달린다.", "남자가 달린다"),
        ("男人穿T恤，有3只狗。", "男 人 穿 t 恤 有 3 只 狗"),
        ("猫がｷﾞﾀｰを弾く", "猫 が ギ タ ー を 弾 く"),
        ("แมวกำลังเล่น", "แม ว กำ ลั ง เล่ น"),
        ("ឆ្កែរត់", "ឆ្កែ រ ត់"),
        ("?! ...", ""),
    ],
)
def test_words(caption, words):
    assert tokenize(caption) == words.split()


@pytest.mark.parametrize(
    "caption",
    [
        "",
        "a man's t-shirt",
        "男人穿t恤有3只狗",
        "猫がギターを弾く",
        "แมว 2 ตัวกำลังเล่น",
        "남자가 달린다",
        "ཁྱི་རྒྱུག",
    ],
)
def test_join_writes_a_caption_as_people_do(caption):
    assert join(tokenize(caption)) == caption


PIECES = [*"aZİéΣ19 .,'’-&%$:\u200c\u0301\n男がー남", "แม", "กำ", "ก", "है", "ཁྱི"]


@settings(max_examples=400)
@given(st.one_of(st.text(), st.lists(st.sampled_from(PIECES)).map("".join)))
@example("\ud83d lone surrogate")
def test_any_text_gives_words_that_survive_joining(text):
    words = tokenize(text)
    assert all(word.split() == [word] and word == word.lower() for word in words)
    assert tokenize(join(words)) == words


@given(st.text(st.characters(categories=["L", "Zs", "Po"], max_codepoint=0xFFFF)))
def test_composed_and_decomposed_text_give_the_same_words(text):
    assert tokenize(unicodedata.normalize("NFD", text)) == tokenize(unicodedata.normalize("NFC", text))


def test_msvd_has_the_papers_vocabulary(shared):
    lines = (shared / "msvd/sents_train_lc_nopunc.txt").read_text().splitlines()
    assert len({word for line in lines for word in tokenize(line.partition("\t")[2])}) == 9462
