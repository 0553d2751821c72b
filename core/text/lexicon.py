"""The phrase lists in `languages/`, and the plain form of text that they are written for."""

import re
import tomllib
import unicodedata
from functools import cache
from importlib.resources import files

LANGUAGES = ("en", "es", "de", "fr", "pt", "ja")
JAPANESE = "\u3040-\u30ff\u4e00-\u9fff"
_NOTHING = "(?!)"


@cache
def _file(language: str) -> dict[str, dict[str, list[str]]]:
    return tomllib.loads((files("helpkin.core.text") / "languages" / f"{language}.toml").read_text(encoding="utf-8"))


def entries(language: str, name: str) -> list[str]:
    """Return the list with a name such as `person.asks`. It is empty if the language leaves it out."""
    table, key = name.split(".")
    return _file(language).get(table, {}).get(key, [])


def list_names(language: str, table: str) -> list[str]:
    return list(_file(language).get(table, {}))


def either(language: str, name: str) -> str:
    """Return a list as one regular expression, in which `<word>` stands for the list `words.word`."""
    joined = "|".join(entries(language, name)) or _NOTHING
    return "(?:" + re.sub(r"<([a-z_]+)>", lambda word: either(language, f"words.{word[1]}"), joined) + ")"


@cache
def in_any_language(name: str) -> str:
    return "(?:" + "|".join(either(language, name) for language in LANGUAGES) + ")"


@cache
def pattern(language: str, name: str) -> re.Pattern[str]:
    """Compile a list to match its phrases as whole words, or anywhere in Japanese, which has no spaces."""
    source = either(language, name)
    return re.compile(source if language == "ja" else rf"(?<![a-z0-9]){source}(?![a-z0-9])")


def languages_for(text: str) -> tuple[str, ...]:
    """Return the languages whose phrases can occur in the text."""
    return LANGUAGES if re.search(f"[{JAPANESE}]", text) else LANGUAGES[:-1]


def plain(text: str) -> str:
    """Lower the case and drop accents, apostrophes and emphasis. End clauses with commas, and keep question marks."""
    text = unicodedata.normalize("NFKD", text).casefold()
    text = unicodedata.normalize("NFC", re.sub("[\u0300-\u036f\u200b-\u200d\ufe0f'’‘`*]", "", text))
    text = re.sub(r"(?<=\d)[.,](?=\d)", "", text)
    text = re.sub(r"[.!;:\n。、—–]| - ", ",", text).replace("?", "?,")
    text = re.sub(r"(?:[^\w,?]|_)+", " ", text)
    return re.sub(r" ?,[ ,]*", ",", text).replace(" ?", "?").strip(" ,")


def lead_in(text: str, position: int) -> str:
    """Return the words just before a position in `plain` text, within the same clause."""
    return text[max(0, position - 80) : position].rpartition(",")[2]
