"""Show a tool's arguments to an approver, with no character hidden."""

import json
import re

# Fillers, variation selectors and the empty Braille cell count as printable, and show nothing.
_BLANK = re.compile("[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]")


def visible_json(value: object) -> str:
    """Return JSON with an escape for each character that shows nothing or reorders the text around it.

    Raises `ValueError` for a number that is not finite.
    """
    text = json.dumps(value, ensure_ascii=False, sort_keys=True, allow_nan=False)
    return "".join(c if c.isprintable() and not _BLANK.match(c) else json.dumps(c)[1:-1] for c in text)
