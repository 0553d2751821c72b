"""A model whose idea of meaning is a list of synonyms, and articles to search."""

import zlib
from collections.abc import Sequence

import numpy as np

from helpkin.core.knowledge.keywords import keywords
from helpkin.core.knowledge.vectors import Floats
from helpkin.core.ports.knowledge import Article

SYNONYMS = {"reimburs": "refund", "parcel": "packag", "wireless": "wifi"}


class WordEmbedder:
    def __init__(self, name: str = "words") -> None:
        self.name = name
        self.seen: list[str] = []

    def embed(self, texts: Sequence[str]) -> Floats:
        self.seen += texts
        vectors = np.array([sum(map(_direction, keywords(text)), _direction("") / 10) for text in texts], np.float32)
        return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True) if texts else vectors


def _direction(word: str) -> Floats:
    return np.random.default_rng(zlib.crc32(SYNONYMS.get(word, word).encode())).standard_normal(384, np.float32)


def article(title: str, text: str, **more: object) -> Article:
    return Article.model_validate({"title": title, "source": f"{title}.md", "text": text, **more})


ARTICLES = [
    article("Refunds", "Refunds take five days."),
    article("Single sign-on", "To set up SAML, upload your metadata file under Settings."),
    article("Tokens", "ERR_4012 means that a token has expired. Create another in the dashboard."),
    article("Office Wi-Fi", "Join the staff network with your work password."),
    article("Safe", "The combination of the safe is in the red binder.", internal=True),
]
