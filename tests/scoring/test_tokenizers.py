import random

from lstm_ls.scoring.tokenizers import ptb_tokens, python_tokens

# With what pycocoevalcap's PTBTokenizer gives for them.
ENGLISH = {
    "A man's dog doesn't run; it CANNOT.": "a man 's dog does n't run it can not",
    "“They’re gonna win” — he says…": "they 're gon na win he says",
    "The dogs' T-shirt costs 1,000.50 at the café": "the dogs t-shirt costs 1,000.50 at the café",
    "": "",
    "...": "",
}


def test_both_tokenizers_treat_english_as_pycocoevalcap_does(java):
    assert ptb_tokens(list(ENGLISH), java) == python_tokens(list(ENGLISH)) == list(ENGLISH.values())


def test_markup_and_brackets_stay_as_pycocoevalcap_has_them(java):
    assert ptb_tokens(["a <unk> (red) & 5%"], java) == ["a <unk> -lrb- red -rrb- & 5 %"]


def test_words_of_other_scripts_are_kept_apart_and_whole(java):
    captions = ["狗追狗，T恤。", "«Σκύλος», σκύλος!", "आदमी दौड़ रहा है।", "𠮷 𐐀𐐁 𠮷", "İyi iyi", "Đường đường"]
    ptb, python = (
        " / ".join(lines).split() for lines in (ptb_tokens(captions, java), python_tokens(captions))
    )
    assert all(token.isascii() for token in ptb)
    assert [ptb.index(token) for token in ptb] == [python.index(token) for token in python]


def test_no_text_moves_a_caption_to_another_line(java):
    pieces = [
        *"\n\r\x0b\x0c\x1c\x85\u2028\u2029\x00\ud83d<>\"'&;.-=/ 1a狗🐕",
        *['<a href="', '">', "<!--", "-->", "<!x", "<?x", "</a", "&#10;", "http://", "No.", "\u200d"],
    ]
    generator = random.Random(0)
    captions = []
    for index in range(2000):
        captions += ["".join(generator.choices(pieces, k=generator.randrange(8))), f"marker{index}"]
    assert ptb_tokens(captions, java)[1::2] == captions[1::2]
