import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpkin.core.text.masking import mask, scrub

# Put together here, so that no scanner takes this file for a leak.
RANDOM = "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"
PREFIXES = ("sk-ant-api03-", "sk_live_", "rk_test_", "whsec_", "xoxb-12-", "xapp-1-", "ghp_", "glpat-", "npm_")
TOKENS = [prefix + RANDOM for prefix in PREFIXES]
TOKENS += ["AKIA" + RANDOM[:16].upper(), f"eyJ{RANDOM}.eyJ{RANDOM}.{RANDOM}", f"M{RANDOM[:24]}.{RANDOM[:6]}.{RANDOM}"]
KEY = "PRIVATE KEY-----"


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("I enter 4242 4242 4242 4242.", "I enter [card ending 4242]."),
        ("5555-5555-5555-4444 12/28 cvc 123", "[card ending 4444] 12/28 cvc [secret]"),
        ("order 2001 4111111111111111 123", "order 2001 [card ending 1111] 123"),
        ("3782 822463 10005 4242424242424242", "[card ending 0005] [card ending 4242]"),
        ("visa4242424242424242", "visa[card ending 4242]"),
        ("card #4242.4242.4242.4242", "card #[card ending 4242]"),
        ("カードは４２４２　４２４２　４２４２　４２４２です", "カードは[card ending 4242]です"),
        ("postgres://app:s3cr@t@db.example/x", "postgres://app:[secret]@db.example/x"),
        ("https://a.example/?user=j&password=abc&x=1", "https://a.example/?user=j&password=[secret]&x=1"),
        (f"Authorization: Bearer {RANDOM}", "Authorization: Bearer [secret]"),
        (f'{{"api_key": "{RANDOM}"}}', '{"api_key": "[secret]"}'),
        (f"AWS_SECRET_ACCESS_KEY={RANDOM}", "AWS_SECRET_ACCESS_KEY=[secret]"),
        (f"a\n-----BEGIN RSA {KEY}\n{RANDOM}\nab==\n-----END RSA {KEY}\nb", "a\n[secret]\nb"),
        (f"-----BEGIN {KEY}\n{RANDOM}\n{RANDOM}\nis that it?", "[secret]\nis that it?"),
        ("My password is hunter2, can you check?", "My password is [secret], can you check?"),
        ("my password is sunshine and it fails", "my password is [secret] and it fails"),
        ('my password is "correct horse battery"', 'my password is "[secret]"'),
        ("my password is Wrong123! why", "my password is [secret] why"),
        ("I changed my password to Tr0ub4dor", "I changed my password to [secret]"),
        ("DB_PASSWORD=pa55word", "DB_PASSWORD=[secret]"),
        ("mi contraseña es Gato2024", "mi contraseña es [secret]"),
        ("Mein Passwort lautet Hund!99", "Mein Passwort lautet [secret]"),
        ("mon mot de passe : Chat2024", "mon mot de passe : [secret]"),
        ("minha senha é Gato2024", "minha senha é [secret]"),
        ("パスワードはneko2024です", "パスワードは[secret]です"),
        *((f"use `{token}`.", "use `[secret]`.") for token in TOKENS),
    ],
)
def test_secrets_are_hidden_once(text: str, masked: str) -> None:
    assert mask(text) == masked
    assert mask(masked) == masked


@pytest.mark.parametrize(
    "text",
    [
        "ORD-2001, INV-1002, re_3NxAbC9dE8fG7hJ6kL5mN4pQ, code 482913, 4242 4242 4242 4241",
        "1Z999AA10123456784, 9400 4242 4242 4242 4242 12, ORD-4242424242424242",
        "<@1234567890123456785> in 424242424242424242",
        "+49 1512 3456 7890 or (415) 555-0100",
        "My password is wrong. The password is expired, my password is not working, my password is too short!",
        "I forgot my password: can you help? My password was reset.",
        "Mein Passwort ist abgelaufen. Mi contraseña es incorrecta. パスワードは変更しました",
        "The token is invalid, my API key is missing, and I use a Bearer authentication header",
        "https://a.example:8080/@jane and the task-management-dashboard-v2",
    ],
)
def test_ordinary_text_is_left_alone(text: str) -> None:
    assert mask(text) == text


def test_scrub_removes_who_it_was() -> None:
    text = "I'm will page (Will), w.p+x@mail.example.com. Will's page will not load. 田中さん. Card 4242424242424242"
    assert scrub(text, ["Will Page", "田中", " "]) == (
        "I'm [name] ([name]), [email]. [name]'s page will not load. [name]さん. Card [card ending 4242]"
    )


@pytest.mark.parametrize(
    "phone", ["+1 415 555 0100", "(415) 555-0100", "030 12345678", "06 12 34 56 78", "090-1234-5678"]
)
def test_scrub_tells_phones_from_other_numbers(phone: str) -> None:
    rest = " about ORD-2001 of 2027-01-04, or 04.01.2027 10:30, for $1,240.00."
    assert scrub(f"Call {phone}{rest}") == f"Call [phone]{rest}"


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.text(st.characters(), max_size=60))
def test_no_surrounding_text_lets_a_card_through(noise: str) -> None:
    text = f"{noise}\nsee 4111 1111 1111 1111, then {noise}"
    assert "4111 1111" not in mask(text)
