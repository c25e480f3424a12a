"""How many words a model may write where `generate.max_words` is not set."""

from collections.abc import Iterable

from lstm_ls.config.settings import SHORT_PROMPT, Model
from lstm_ls.data.tokens import tokenize

SHORT_WORDS = 16  # for an untuned model's one sentence
SENTENCE_WORDS = 30
PARAGRAPH_WORDS = 120


def word_limit(model: Model, training_captions: Iterable[str] = ()) -> int:
    """Return a limit that fits an answer to the model's prompt, and its longest training caption."""
    if model.is_short and not model.server:  # a server's sentence has no scores by which to shorten it
        return SHORT_WORDS
    least = SENTENCE_WORDS if model.prompt in (None, SHORT_PROMPT) else PARAGRAPH_WORDS
    # An LSTM counts the words of `tokenize`, and a pretrained model what lies between spaces.
    lengths = (len(words) for text in set(training_captions) for words in (tokenize(text), text.split()))
    return max([least, *lengths])
