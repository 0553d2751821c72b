import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpkin.core.knowledge.index import Index
from helpkin.core.knowledge.keywords import is_english
from helpkin.core.knowledge.passages import LONGEST, passages
from helpkin.core.knowledge.vectors import Vectors
from tests.core.knowledge.fakes import ARTICLES, WordEmbedder, article


def search(articles, question, *, internal=False, limit=3, meaning=False):
    index, vector = Index(articles), None
    if meaning:
        *rows, vector = WordEmbedder().embed([*index.texts_of(range(len(index.keys))), question])
        index = index.with_vectors(dict(zip(index.keys, map(Vectors.pack, rows), strict=True)))
    return index.search(question, vector, internal=internal, limit=limit)


def titles(*given, **options):
    return [found.title for found in search(*given, **options)]


@pytest.mark.parametrize(
    ("question", "title"),
    [
        ("how do i set up SAML", "Single sign-on"),
        ("When will I be refunded?", "Refunds"),
        ("wifi", "Office Wi-Fi"),
        ("ＥＲＲ４０１２", "Tokens"),
        ("morning all, since the weekend our nightly billing sync job dies with err-4012, any ideas?", "Tokens"),
    ],
)
def test_keywords_find_the_one_article(question, title):
    assert titles(ARTICLES, question) == [title]


@pytest.mark.parametrize("meaning", [False, True])
@pytest.mark.parametrize(
    "question", ["Do you sell gift cards?", "how do I", "", "🙂", "is there a dark dashboard theme"]
)
def test_a_question_with_no_article_finds_none(question, meaning):
    assert titles(ARTICLES, question, meaning=meaning) == []


def test_meaning_finds_what_shares_no_word():
    assert titles(ARTICLES, "reimbursement") == []
    assert titles(ARTICLES, "reimbursement", meaning=True) == ["Refunds"]


def test_meaning_finds_one_among_more_than_the_first_pass_keeps():
    many = [article(f"Topic{number}", f"About thing{number}.") for number in range(400)]
    assert titles([*many, *ARTICLES], "reimbursement", meaning=True) == ["Refunds"]


@pytest.mark.parametrize("meaning", [False, True])
def test_an_internal_article_is_found_only_when_asked_for(meaning):
    assert titles(ARTICLES, "combination of the safe", meaning=meaning) == []
    assert titles(ARTICLES, "combination of the safe", meaning=meaning, internal=True) == ["Safe"]


def test_internal_articles_do_not_crowd_out_a_public_one():
    hidden = [article(f"Refunds {number}", "Refunds, refunds.", internal=True) for number in range(600)]
    assert titles([*hidden, *ARTICLES], "refunds", limit=1) == ["Refunds"]


@pytest.mark.parametrize(
    ("question", "found"),
    [
        ("パスワードを忘れました", ["パスワードの再設定"]),
        ("返金はできますか？", ["返金について"]),
        ("今日の天気はどうですか", []),
        ("¿Cuánto tarda el envio?", ["Envíos"]),
    ],
)
def test_other_languages_are_found_by_keywords(question, found):
    articles = [
        article("パスワードの再設定", "パスワードを忘れた場合は、ログイン画面から再設定できます。"),
        article("返金について", "購入から30日以内であれば返金できます。"),
        article("Envíos", "El envío tarda tres días."),
    ]
    assert titles(articles, question) == found
    assert not is_english(question)


def test_a_long_article_is_cut_down_to_the_passage_that_answers():
    sections = [f"## Part {number}\n\n" + f"Nothing of note in part {number}. " * 18 for number in range(30)]
    sections[17] = "## Archives\n\nExports are kept for nine days."

    [found] = search([article("Handbook", "\n\n".join(sections))], "how long are exports kept")

    assert "[…]\n\n## Archives\n\nExports are kept for nine days." in found.text
    assert len(found.text) < 2500


def test_no_articles_is_not_an_error():
    assert search([], "refunds") == []


@settings(derandomize=True, max_examples=40, deadline=None)
@given(
    st.lists(st.sampled_from(["word ", "end. ", "\n", "\n\n", "# Head\n\n", "語" * 300, "。", "x" * 900]), max_size=40)
)
def test_passages_lose_nothing_and_stay_small(parts):
    text = "".join(parts)
    pieces = passages(text)

    assert "".join("".join(pieces).split()) == "".join(text.split())
    assert all(len(piece) <= LONGEST for piece in pieces if not piece.startswith("# "))
