"""How the training captions usually write each word, so that names get their capitals back."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import regex

from lstm_ls.data.tokens import lower, written_words

# A full stop, a colon, a line break or an opening quotation mark: the next capital proves nothing.
_SENTENCE_BREAK = regex.compile(r"""[\p{Sentence_Terminal}…:¿¡\n\r]|["'“„«]$""")
_TITLES = frozenset({"mr", "mrs", "ms", "dr", "st", "prof"})
_PRONOUN_I = frozenset({"i", "i'm", "i'd", "i'll", "i've"})
_NOT_CAPITAL = regex.compile(r"[\p{Ll}\p{Lo}]")


def usual_casing(captions: Iterable[str]) -> dict[str, str]:
    """Map each token to its commonest written form, where the two differ."""
    forms: defaultdict[str, Counter[str]] = defaultdict(Counter)
    openings: Counter[str] = Counter()
    for caption in captions:
        words = list(written_words(caption))
        if _is_styled([word for _, word in words]):
            continue
        previous = None
        for gap, word in words:
            token = lower(word)
            opens = previous is None or (previous not in _TITLES and _SENTENCE_BREAK.search(gap))
            if opens and _is_capitalized(word):
                openings[token] += 1
            else:
                forms[token][word] += 1
            previous = token

    # English writes its pronoun so wherever it stands, but Italian, Polish and others have a plain "i".
    usual = {token: token.capitalize() for token in _PRONOUN_I if openings[token] and token not in forms}
    usual |= {token: _commonest(token, counts, openings[token]) for token, counts in forms.items()}
    return {token: form for token, form in sorted(usual.items()) if form != token}


def opens_with_capital(captions: Iterable[str]) -> bool:
    """Return whether most captions start with a capital letter."""
    firsts = [next((letter for letter in caption if letter.isalpha()), "") for caption in captions]
    return sum(map(str.isupper, firsts)) > sum(map(str.islower, firsts))


def _commonest(token: str, counts: Counter[str], openings: int) -> str:
    """Return a token's usual form. An opening "Apple" is no proof of Apple, but counts against APPLE."""

    def rank(form: str) -> tuple[int, bool, str]:
        return counts[form], form == token, form

    plain = max([token, *filter(_is_capitalized, counts)], key=rank)
    other = max(counts, key=rank)
    return other if counts[other] > counts[plain] + openings else plain


def _is_capitalized(word: str) -> bool:
    return word[0] != word[0].lower() and word[1:] == word[1:].lower()


def _is_styled(words: Sequence[str]) -> bool:
    """Return whether a caption is ALL IN CAPITALS, or Written Like a Title."""
    if not any(_NOT_CAPITAL.search(word) for word in words):
        return True
    if any(word.islower() and len(word) > 3 for word in words):
        return False
    capitalized = sum(map(_is_capitalized, words[1:]))
    return capitalized >= 2 and 2 * capitalized > len(words) - 1
