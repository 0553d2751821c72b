"""Other people's text, made safe for a terminal."""

import unicodedata

# Controls begin escapes, format characters reorder or hide text, surrogates cannot be encoded, separators end a line.
_UNSAFE_CATEGORIES = {"Cc", "Cf", "Cs", "Zl", "Zp"}
# Emoji and several scripts need the joiners.
_JOINERS = "\u200c\u200d"
_NOT_IN_XML = "\ufffe\uffff"


def printable(text: str, *, multiline: bool = False) -> str:
    """Spell out what could steer a terminal, as `\\x1b`. Line breaks and tabs become spaces, unless `multiline`."""

    def shown(char: str) -> str:
        if char in "\n\t":
            return char if multiline else " "
        unsafe = unicodedata.category(char) in _UNSAFE_CATEGORIES or char in _NOT_IN_XML
        return ascii(char)[1:-1] if unsafe and char not in _JOINERS else char

    return "".join(map(shown, text.replace("\r\n", "\n")))
