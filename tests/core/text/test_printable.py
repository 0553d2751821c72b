import sys
from xml.etree.ElementTree import Element, fromstring, tostring

import pytest

from helpkin.core.text.printable import printable

EVERY_CHARACTER = "".join(map(chr, range(sys.maxunicode + 1)))


def test_escapes_and_direction_overrides_are_spelled_out():
    assert printable("\x1b[2J\x9b\u202e\u2066\r\ud83d") == r"\x1b[2J\x9b\u202e\u2066\r\ud83d"


def test_no_character_begins_a_line_or_spoils_an_xml_report():
    element = Element("failure")
    element.text = printable(EVERY_CHARACTER)
    assert fromstring(tostring(element, encoding="unicode")).text.splitlines() == [element.text]


def test_line_breaks_stay_only_where_they_are_asked_for():
    assert printable("a\r\nb\tc") == "a b c"
    assert printable("a\r\nb\tc\u2028", multiline=True) == "a\nb\tc\\u2028"


@pytest.mark.parametrize("text", ["👩\u200d💻 \U0001fae9", "12\u202f345\xa0€", "注文\u3000番号", "می\u200cخواهم"])
def test_ordinary_writing_is_unchanged(text):
    assert printable(text) == text
