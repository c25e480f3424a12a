import pytest
from hypothesis import given
from hypothesis import strategies as st

from lstm_ls.captioning.backends.lstm.casing import usual_casing
from lstm_ls.data.tokens import tokenize

pytestmark = pytest.mark.quick


@pytest.mark.parametrize(
    ("captions", "expected"),
    [
        (["A dog runs in Paris.", "Paris at night"], {"paris": "Paris"}),
        (["SOMEONE opens the door.", "iPhone on a desk"], {"someone": "SOMEONE", "iphone": "iPhone"}),
        (["I think I'm lost"], {"i": "I", "i'm": "I'm"}),
        (["I cani inseguono i gatti"], {}),
        (['He stops. She says "Look out". Note: Nobody looks', "Two dogs\nThree cats"], {}),
        (["A boy greets Mr. Bean"], {"mr": "Mr", "bean": "Bean"}),
        (["A MAN RUNS", "A MAN RUNS", "A Man is Playing a Guitar"], {}),
        (["Someone runs", "Someone sits", "a dog bites SOMEONE"], {}),
        (["he eats an apple", "she cuts an apple", "he holds an Apple laptop"], {}),
        (["he eats an apple", "he holds an Apple laptop"], {}),
        (["Ein kleiner Hund läuft nach İzmir"], {"hund": "Hund", "izmir": "İzmir"}),
        (["一辆BMW在行驶"], {"bmw": "BMW"}),
        (["", "..."], {}),
    ],
)
def test_usual_casing(captions, expected):
    assert usual_casing(captions) == expected


WORDS = ["dog", "Dog", "DOG", "walks", "Anna", "anna", "I", "i", "BMW", "eBay", "runs.", "狗"]


@given(st.lists(st.lists(st.sampled_from(WORDS)).map(" ".join)), st.randoms())
def test_only_case_changes_and_the_order_of_captions_does_not_matter(captions, random):
    casing = usual_casing(captions)
    assert all(form != token and tokenize(form) == [token] for token, form in casing.items())
    random.shuffle(captions)
    assert usual_casing(captions) == casing
