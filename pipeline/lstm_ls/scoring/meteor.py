"""METEOR 1.5, from pycocoevalcap's jar and with its options."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from pycocoevalcap.meteor import meteor as wrapper

from lstm_ls.scoring.jars import Jar, running

_METEOR_JAR = Path(wrapper.__file__).with_name(wrapper.METEOR_JAR)
_STATISTICS = 23  # numbers that describe one caption's alignment


@contextmanager
def meteor_process(java: Path) -> Iterator[Jar]:
    """Start METEOR. It loads its paraphrases in the background, and can then score any number of sets."""
    # These are its default paraphrases, but by itself it cannot find them in a folder with a space.
    paraphrases = _METEOR_JAR.parent / "data/paraphrase-en.gz"
    options = ["-stdio", "-l", "en", "-norm", "-a", str(paraphrases)]
    with running("METEOR", java, ["-jar", str(_METEOR_JAR), "-", "-", *options]) as jar:
        yield jar


def meteor_score(jar: Jar, predictions: Mapping[str, str], references: Mapping[str, Sequence[str]]) -> float:
    """Return the METEOR of tokenised captions, in percent, from the clips' summed statistics."""
    statistics = []
    for clip, prediction in predictions.items():
        # Only the best reference counts, so repeats would change nothing but the time.
        fields = [*dict.fromkeys(references[clip]), prediction]
        [answer] = jar.ask(" ||| ".join(["SCORE", *map(_field, fields)]))
        _numbers(jar, answer, _STATISTICS)
        statistics.append(answer)
    # Each clip's score comes first, and then the whole set's.
    answers = jar.ask(" ||| ".join(["EVAL", *statistics]), answers=len(statistics) + 1)
    *_, [total] = (_numbers(jar, answer, 1) for answer in answers)
    if not 0 <= total <= 1:
        raise jar.failure(f"gave the impossible score {total}")
    return 100 * total


def _field(caption: str) -> str:
    # METEOR parts the bars in any case, once it has split the line at "|||".
    return " ".join(caption.replace("|", " | ").split())


def _numbers(jar: Jar, answer: str, count: int) -> list[float]:
    try:
        numbers = [float(number) for number in answer.split()]
    except ValueError:
        numbers = []
    if len(numbers) != count:
        raise jar.failure(f"gave the unexpected answer {answer[:100]!r}")
    return numbers
