"""Extract the keywords of a text."""

import re
import unicodedata
from functools import lru_cache

from Stemmer import Stemmer

from helpkin.core.text.phrases import language_of

_ENGLISH = """a about after again all also am an and any anybody anyone anything are arent as at be because been before
being both but by can cannot cant could couldnt did didnt do does doesnt doing dont each even for from get gets getting
got had has hasnt have havent having he hello help her here hey hi him his how i if im in into is isnt it its ive just
know like lol me might much must my need no nor not now of ok on once only or other our out over please pls possible
question really she should so some someone something still such tell than thank thanks that thats the their them then
there theres these they this those to too tried trying u up us very want was wasnt way we were what whats when where
wheres which while who why will with wondering wont would you your"""
# Spanish, German, French and Portuguese without their accents, less the words that are also English.
_OTHER = """al como con cual cuando cuanto de del donde el en es esta este gracias hay hola la las lo los mi mis muy
necesito para pero por puedo que quiero se si su tengo un una y aber auf bei bitte danke das dem den der die ein eine
einen fur habe hallo ich ist kann mein meine meinen mir mit nicht oder sie sind und von wann warum wie wird wo zu au
avec bonjour ce cette dans des du est et il je le les ma merci mes mon ne nous ou pas peux pourquoi puis quand quel
quelle qui sont sur une votre vous da e em eu meu minha na nao o obrigado ola onde os posso preciso qual quando quanto
quero sao tenho um uma voce"""
_ENGLISH_FILLERS = frozenset(_ENGLISH.split())
_OTHER_FILLERS = frozenset(_OTHER.split())

_HIRAGANA = "\u3040-\u309f"
_KATAKANA = "\u30a1-\u30fa\u30fc"
_UNSPACED = "\u3005\u3400-\u9fff\uac00-\ud7af\u0e00-\u0e7f"
_WORD = re.compile(rf"([{_KATAKANA}]+|[{_UNSPACED}]+)|([^\W_{_HIRAGANA}{_KATAKANA}{_UNSPACED}]+)")
_JOINED = re.compile(r"[a-z0-9]+(?:[-_][a-z0-9]+)+")
_ELISION = re.compile(r"\b(?:[cjlns]|qu|d)['’](?=\w\w)")
_MARKS = re.compile("[\u0300-\u036f'’\u00ad]")
_ADDRESS = re.compile(r"https?://[!-~]+")


def _fold(text: str) -> str:
    plain = _ELISION.sub("", _ADDRESS.sub(" ", text).casefold())
    return unicodedata.normalize("NFC", _MARKS.sub("", unicodedata.normalize("NFKD", plain))).casefold()


@lru_cache(maxsize=50_000)
def _stem(word: str) -> str | None:
    if word in _ENGLISH_FILLERS or word in _OTHER_FILLERS or len(word) == 1:
        return None
    # A stemmer holds state, so threads cannot share one.
    return str(Stemmer("english", 0).stemWord(word))


def keywords(text: str) -> list[str]:
    """Return stems without stop words. Scripts without spaces give pairs of characters, and hiragana gives none."""
    folded = _fold(text)
    found: list[str] = []
    for unspaced, word in _WORD.findall(folded):
        if unspaced:
            found += [unspaced[at : at + 2] for at in range(max(1, len(unspaced) - 1))]
        elif stem := _stem(word):
            found.append(stem)
    # "Wi-Fi" is also "wifi", and "ERR_4012" is also "ERR4012".
    joined = (_stem(re.sub("[-_]", "", word)) for word in _JOINED.findall(folded))
    return found + [stem for stem in joined if stem]


def is_english(text: str) -> bool:
    """Return whether the text is English. The embedding model finds any two texts of another language alike."""
    if language := language_of(text):
        return language == "en"
    folded = _fold(text)  # Too short for the detector.
    letters = [letter for letter in folded if letter.isalpha()]
    if sum(letter.isascii() for letter in letters) <= 0.8 * len(letters):
        return False
    words = re.findall("[a-z]+", folded)
    return sum(word in _OTHER_FILLERS for word in words) <= sum(word in _ENGLISH_FILLERS for word in words)
