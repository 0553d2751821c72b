"""Ranking the passages of a fixed set of articles, by keywords and by meaning."""

import copy
import math
import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from helpkin.core.knowledge.keywords import keywords
from helpkin.core.knowledge.passages import passages, search_texts, vector_key
from helpkin.core.knowledge.vectors import Floats, Rows, Vectors, highest
from helpkin.core.ports.knowledge import Article

# Chosen on the tuning half of benchmarks/search.py.
KEYWORDS_SHARE = 0.25
ENOUGH_TOGETHER = 0.36
ENOUGH_BY_KEYWORDS = 0.42
NEAR_THE_BEST = 0.7
WORDS_THAT_COUNT = 5
"""A long question is judged as if it had only this many rare words, since most of a chat message is not its subject."""

_CANDIDATES = 500
_QUOTED = 3
_CODE = re.compile(r"(?=.*[a-z])(?=.*\d{3})")
_BM25_K, _BM25_B = 1.2, 0.5


class _Entry:
    """An article's hashed keywords and vector keys, with a row for each of its `search_texts`."""

    def __init__(self, article: Article) -> None:
        rows = search_texts(article)
        self.terms = [np.array([hash(word) for word in keywords(row)], np.int64) for row in rows]
        self.keys = [vector_key(row) for row in rows]


class Index:
    """A search index. It never changes once built, so searches can run while the next one is being built."""

    def __init__(self, articles: Sequence[Article], before: Index | None = None) -> None:
        known = before._entries if before else {}
        self._entries: dict[Article, _Entry] = {one: known.get(one) or _Entry(one) for one in articles}
        self.articles = list(self._entries)
        self.keys = [key for entry in self._entries.values() for key in entry.keys]
        """Names the text of each row, for storing its vector."""
        self.vectors: Vectors | None = None
        self._unembedded = np.ones(len(self.keys), bool)
        sizes = [len(entry.keys) for entry in self._entries.values()]
        self._first_row = np.cumsum([0, *sizes])
        self._article_of = np.repeat(np.arange(len(sizes)), sizes)
        self._public = np.array([not article.internal for article in self.articles], bool)[self._article_of]
        self._build_postings([terms for entry in self._entries.values() for terms in entry.terms])

    def _build_postings(self, rows: Sequence[NDArray[np.int64]]) -> None:
        """Build the BM25 postings: for each term in order, the rows that hold it and how strongly."""
        lengths = np.array([len(row) for row in rows], np.intp)
        terms = np.concatenate([np.empty(0, np.int64), *rows])
        order = np.argsort(terms, kind="stable")
        terms, term_rows = terms[order], np.repeat(np.arange(len(rows), dtype=np.int32), lengths)[order]
        starts = np.flatnonzero(np.diff(terms, prepend=terms[:1] - 1) | np.diff(term_rows, prepend=-1))
        counts = np.diff(starts, append=len(terms))
        self._terms, self._term_rows = terms[starts], term_rows[starts]
        # A short row counts as of average length, so that one word of a title does not pass for a full match.
        relative = np.maximum(lengths[self._term_rows] * len(rows) / max(1, len(terms)), 1)
        damping = _BM25_K * (1 - _BM25_B + _BM25_B * relative)
        self._strengths = (counts * (_BM25_K + 1) / (counts + damping)).astype(np.float32)

    def texts_of(self, rows: Sequence[int]) -> list[str]:
        numbers = [int(self._article_of[row]) for row in rows]
        texts = {number: search_texts(self.articles[number]) for number in set(numbers)}
        return [texts[number][row - int(self._first_row[number])] for row, number in zip(rows, numbers, strict=True)]

    def with_vectors(self, packed: dict[str, bytes]) -> Index:
        """Return a copy that also searches by meaning, in the rows that have a vector."""
        index = copy.copy(self)
        if packed and self.keys:
            nothing = bytes(len(next(iter(packed.values()))))
            index.vectors = Vectors([packed.get(key, nothing) for key in self.keys])
            index._unembedded = np.array([key not in packed for key in self.keys])
        return index

    def packed(self) -> dict[str, bytes]:
        """Return the vectors that the index has, by key."""
        vectors = self.vectors
        rows = np.flatnonzero(~self._unembedded).tolist()
        return {self.keys[row]: vectors.packed(row) for row in rows} if vectors else {}

    def search(self, question: str, vector: Floats | None, *, internal: bool, limit: int) -> list[Article]:
        """Return the relevant articles, best first, each cut down to its best passages."""
        allowed = self._public | internal
        by_words = self._by_keywords(question) * allowed
        rows = highest(by_words, _CANDIDATES)
        # Each kind of score is measured against its own bar, so that 1 is "just relevant" for both.
        scores = by_words[rows] / ENOUGH_BY_KEYWORDS
        if vector is not None and self.vectors:
            near = highest(np.where(allowed, self.vectors.approximate_scores(vector), -np.inf), _CANDIDATES)
            rows = np.union1d(rows, near[allowed[near]])
            together = (1 - KEYWORDS_SHARE) * self.vectors.cosines(vector, rows) + KEYWORDS_SHARE * by_words[rows]
            scores = np.where(self._unembedded[rows], by_words[rows] / ENOUGH_BY_KEYWORDS, together / ENOUGH_TOGETHER)
        keep = allowed[rows]
        return self._best(rows[keep], scores[keep], limit)

    def _by_keywords(self, question: str) -> Floats:
        """Score every row by roughly the share of the question that it matches. Rare words count most."""
        scores = np.zeros(len(self.keys), np.float32)
        asked = 0.0
        for word in set(keywords(question)):
            start, end = self._terms.searchsorted(hash(word)), self._terms.searchsorted(hash(word), "right")
            postings = self._term_rows[start:end]
            articles = self._article_of[postings]
            weight = self._rarity(np.count_nonzero(articles[1:] != articles[:-1]) + 1)
            # An error code that we know says more than the words around it. One that we do not may be an order's id.
            weight *= 2 if len(postings) and _CODE.match(word) else 1
            scores[postings] += weight * self._strengths[start:end]
            asked += weight
        return scores / np.float32(min(asked, WORDS_THAT_COUNT * self._rarity(1)) or 1)

    def _rarity(self, article_count: int | np.intp) -> float:
        # The ten unseen articles keep a word from looking common just because there are only three.
        return math.log((len(self.articles) + 10) / (int(article_count) + 0.5))

    def _best(self, rows: Rows, scores: Floats, limit: int) -> list[Article]:
        threshold = max(1.0, NEAR_THE_BEST * scores.max(initial=0))
        chosen: dict[int, list[int]] = {}
        for at in np.lexsort((rows, -scores)):
            number = int(self._article_of[rows[at]])
            if number not in chosen and len(chosen) < limit and scores[at] >= threshold:
                chosen[number] = []
            if number in chosen and rows[at] > self._first_row[number]:
                chosen[number].append(int(rows[at] - self._first_row[number]) - 1)
        return [_excerpt(self.articles[number], best) for number, best in chosen.items()]


def _excerpt(article: Article, best: Sequence[int]) -> Article:
    """Return a short article whole, or a long one's best passages in their own order, with the cuts marked."""
    pieces = passages(article.text)
    if sum(map(len, pieces)) <= 1500:
        return article
    wanted = sorted(list(dict.fromkeys([*best, *range(best[0] if best else 0, len(pieces))]))[:_QUOTED])
    marked = (pieces[at] if at == 0 or at - 1 in wanted else f"[…]\n\n{pieces[at]}" for at in wanted)
    ending = "" if wanted[-1] == len(pieces) - 1 else "\n\n[…]"
    return article.model_copy(update={"text": "\n\n".join(marked) + ending})
