"""How the model's answer becomes a caption."""

import re

FEWEST_WORDS = 3
# A full stop after an initial or a title ends no sentence.
_SENTENCE_END = re.compile(r"(?<!\b[A-Z])(?<!\b(?:Mr|Ms|Dr|St))(?<!\bMrs)[.!?]+[\"')”’]*(?= |$)")
_DANGLING = re.compile(
    r" (a|an|the|his|its|their|is|are|was|were|be|being|has|have|and|or|but|while|as|that|who|which"
    r"|of|in|on|at|to|for|from|with|by|into|onto|some|another"
    # These verbs need an object.
    r"|doing|making|using|holding|wearing|carrying|putting|taking|getting|giving|having|trying|showing"
    r"|doing something)\.$"
)
_PREAMBLE = re.compile(
    r"^(?:(?:Sure|Certainly|Of course|Absolutely|Okay)[!,.]\s*)?(?:[Hh]ere(?:['’]s| is| are)\b[^\n:.]*:\s*)?"
    r"(?:(?:Caption|Description):\s*)?"
)
_QUOTED = re.compile(r'^["“]([^"“”]*)["”](?=\.?(?:\n|$))')


def clean_answer(answer: str, is_complete: bool, max_words: int, *, one_sentence: bool) -> str:
    """Return the model's answer as one line, cut at the end of a sentence or, failing that, of a word.

    An answer is incomplete if generation was stopped, perhaps within a word.
    """
    words = _words(answer)
    kept = (words if is_complete else words[:-1] or words)[:max_words]
    text, is_cut = " ".join(kept), not is_complete or len(kept) < len(words)
    ends = [found.end() for found in _SENTENCE_END.finditer(text)]
    if ends and (one_sentence or is_cut):
        text = text[: ends[0 if one_sentence else -1]]
    elif not ends and (one_sentence or is_cut) and text:
        text = text.rstrip(",;:-") + "."
    return text[:1].upper() + text[1:]


def without_preamble(answer: str) -> str:
    """Return an answer without its "Sure! Here is a caption:", bold marks and enclosing quotes."""
    return _QUOTED.sub(r"\1", _PREAMBLE.sub("", answer.replace("**", "").strip()))


def has_complete_sentence(answer: str, max_words: int) -> bool:
    """Return whether no further token could change the one sentence that `clean_answer` keeps."""
    words = _words(answer)[:-1]
    return len(words) >= max_words or bool(_SENTENCE_END.search(" ".join(words)))


def as_sentence(caption: str) -> str:
    """Add a capital and a full stop, as the base model writes, so that tuning need not unlearn them."""
    text = " ".join(caption.split())
    return text[:1].upper() + text[1:] + ("." if text[-1:].isalnum() else "")


def truncations(sentence: str) -> list[str]:
    """Return the sentence truncated after each word that can end one, and the sentence itself.

    Greedy decoding tends to run on, so the likeliest of these is usually shorter than the whole.
    """
    words = sentence.split()
    shorter = (" ".join(words[:count]).rstrip(",;:") + "." for count in range(FEWEST_WORDS, len(words)))
    return [one for one in (*shorter, sentence) if not is_dangling(one)] or [sentence]


def is_dangling(sentence: str) -> bool:
    """Return whether a sentence stops before it has said its point, as "A man is doing." does."""
    return bool(_DANGLING.search(sentence))


def _words(answer: str) -> list[str]:
    return answer.replace("\N{REPLACEMENT CHARACTER}", "").split()
