import pytest

from helpkin.core.text.phrases import detect_alarm, gist, language_of

GISTS = {
    "greeting": "Hi! | hello? | hey there :wave: | <@U123> good morning | ¡Hola! | Guten Tag | Bonjour | Olá"
    " | こんにちは",
    "thanks": "thanks | Thank you so much! 🙏 | ok thanks | ok bye | muchas gracias | Vielen Dank | merci beaucoup"
    " | muito obrigada | ありがとうございました",
    "yes": "yes | Yes, please | ok | yep, go ahead | Sí | ja bitte | oui | sim | はい、お願いします",
    "no": "no | No thanks | nope. | nein danke | non merci | não | いいえ",
    "solved": "thanks, that worked | Solved! | yes it works now | all good, cheers | ya funciona, gracias"
    " | Danke, das hat geklappt | ça marche, merci | já funcionou | 解決しました。ありがとうございます",
    "not_yet": "Not yet | That didn't work, now it says ERR_4012 | thanks, but it's still broken"
    " | The page is still blank"
    " | no, same error | I tried that. It did not help | no funciona | sigue sin funcionar"
    " | Das hat leider nicht geklappt"
    " | ça ne marche toujours pas | não funcionou | 試しましたが、解決しません",
    "unlink": "unlink | Please unlink my account | can you remove the link to my account? | desvincular mi cuenta"
    " | Verknüpfung aufheben | dissocier mon compte | desvincular minha conta | アカウントの連携を解除してください",
    "person": "agent please | HUMAN!!! | representative representative | Can I talk to a human please"
    " | get me a fucking person | i wnat to speek to a hmuan | I was charged twice and I want to speak to a manager"
    " | I don't want a bot I want a real person | I said I want a human | That didn't work. Connect me with support"
    " | is there a real person here? | Could you put me through to someone in billing? | Talk to a person"
    " | I don't know how to reach customer service | please escalate this | no I need to talk to someone about this"
    " | why can't I talk to a human | is there anyone I can talk to? | Can someone from your team call me?"
    " | quiero hablar con una persona | Ich möchte mit einem Mitarbeiter sprechen | je veux parler à un conseiller"
    " | quero falar com um atendente | 担当者と話したいです | オペレーターにつないでください",
    None: "thanks, and how do I export? | Yes, and the other one | hi, my invoice is wrong | it works? | yes? | 👀"
    " | Is it working again? | don't unlink my account | How do I unlink a chart from its source?"
    " | My export doesn't work | It worked, but the old one still doesn't | Not yet delivered, where is it?"
    " | Your sales representative said it was free | I don't need a real person | no need to talk to an agent"
    " | I spoke to an agent yesterday | After talking to a person I got a refund | Are you a human?"
    " | Do I need to talk to someone to cancel? | If that fails I want to talk to a human | I need a person field"
    " | The monitoring agent crashes | I need an agent installed on my laptop | How do I change the contact person?"
    " | Our customers want to talk to an agent | I need to talk to my manager first | I need human resources access"
    " | What hours can I call customer service?"
    " | support | Contact person: Jane | I can't talk to people, my mic is off | no need to transfer me to a human"
    " | I need support for SSO | They told me to contact support | `talk to a human` is the button's label"
    " | no quiero hablar con una persona | Ich will nicht mit einem Menschen sprechen"
    " | não preciso falar com um atendente"
    " | je ne veux pas parler à un conseiller | 担当者と話しました | 担当者につないでもらいました",
}
ALARMS = {
    "urgent": "my colleague collapsed and is not breathing | I want to kill myself | Er atmet nicht | "
    "The charger caught fire | I think my account was hacked | I lost my laptop on the train"
    " | Production is down, this is unacceptable | There is an unauthorized charge | me han robado la tarjeta"
    " | Mein Konto wurde gehackt | mon compte a été piraté | o site está fora do ar | 不正アクセスされました",
    "angry": "Fix it or I will sue you | I'm going to file a chargeback | WHERE IS MY MONEY YOU PEOPLE"
    " | I am fed up with this | esto es inaceptable | Das ist eine Frechheit | j'en ai marre | isso é um absurdo"
    " | ふざけるな",
    None: "the damn export is fucking slow | I'm not angry, just curious | How do I prevent phishing? | Sue from sales"
    " | ERROR CONNECTION REFUSED BY REMOTE HOST | Do you offer fraud detection? | SSO SAML API | I can't scroll down",
}
LANGUAGES = {
    "en": "Where is my order? It was due on Monday. | The dashboard shows\0 a blank page \ud83d when I log in",
    "es": "¿Dónde está mi pedido ORD-2001? No ha llegado.",
    "de": "Wo ist meine Bestellung?",
    "fr": "Bonjour, j'ai un problème avec ma facture",
    "pt": "Onde está o meu pedido?",
    "it": "Dov'è il mio ordine? Non è arrivato",
    "ja": "注文はどこですか",
    None: "ok | no | 123456 | INV-1002 | jane@example.com | https://example.com/donde/esta/mi/pedido | Firefox"
    " | 👍👍👍👍👍",
}


def cases(table: dict[str | None, str]) -> list[tuple[str, str | None]]:
    return [(text, expected) for expected, texts in table.items() for text in texts.split(" | ")]


@pytest.mark.parametrize(("text", "expected"), cases(GISTS))
def test_gist(text: str, expected: str | None) -> None:
    assert gist(text) == expected


@pytest.mark.parametrize(("text", "expected"), cases(ALARMS))
def test_alarming(text: str, expected: str | None) -> None:
    assert detect_alarm(text) == expected


@pytest.mark.parametrize(("text", "expected"), cases(LANGUAGES), ids=ascii)
def test_language_of(text: str, expected: str | None) -> None:
    assert language_of(text) == expected


def test_a_request_is_found_at_the_end_of_a_long_message() -> None:
    assert gist("The export stops halfway. " * 1500 + "Let me speak to a human.") == "person"


def test_an_empty_message_says_nothing() -> None:
    assert (gist(""), detect_alarm(""), language_of("")) == (None, None, None)
