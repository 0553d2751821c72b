"""Grouping the questions that no article answered."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from math import log

from helpkin.core.knowledge.keywords import keywords

_ALIKE = 0.4
_GROUPS_PER_WORD = 12


def group(questions: Iterable[str]) -> list[list[str]]:
    """Group questions that share keywords, the largest group first. Each group starts with its most typical one."""
    same: dict[frozenset[str] | str, list[str]] = defaultdict(list)
    for question in questions:
        same[frozenset(keywords(question[:1000])) or question.casefold().strip()].append(question)
    wordings = [words for words in same if isinstance(words, frozenset)]
    frequency = Counter(word for words in wordings for word in words)
    # A word that nobody else used cannot join two questions, so it should do little to part them.
    weights = {word: 1.0 if count == 1 else log(3 + len(wordings) / count) for word, count in frequency.items()}

    groups = {words: asked for words, asked in same.items() if isinstance(words, str)}
    led: dict[frozenset[str], list[str]] = {}
    leaders: dict[str, list[tuple[frozenset[str], float]]] = defaultdict(list)
    for words in sorted(wordings, key=lambda words: (-len(same[words]), len(words))):
        weight = sum(weights[word] for word in words)
        rarest = sorted((word for word in words if word in leaders), key=lambda word: (frequency[word], word))[:4]
        best, similarity = words, _ALIKE
        for leader, its_weight in dict.fromkeys(leader for word in rarest for leader in leaders[word]):
            shared = sum(weights[word] for word in words & leader)
            if (score := shared / (weight + its_weight - shared)) > similarity:
                best, similarity = leader, score
        led.setdefault(best, []).extend(same[words])
        for word in words if best is words else ():
            if len(leaders[word]) < _GROUPS_PER_WORD:
                leaders[word].append((words, weight))
    return sorted([*led.values(), *groups.values()], key=len, reverse=True)
