import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpkin.core.text import named_secrets
from helpkin.core.text.masking import mask
from tests.core.text.samples import HARMLESS, PASSWORD, RANDOM, SECRETS


@pytest.mark.parametrize(("text", "secret"), SECRETS)
def test_no_part_of_a_secret_is_left(text: str, secret: str) -> None:
    masked = mask(text)

    assert secret[:6] not in masked
    assert secret[-6:] not in masked
    assert mask(masked) == masked


@pytest.mark.parametrize("text", HARMLESS)
def test_a_harmless_message_is_unchanged(text: str) -> None:
    assert mask(text) == text


@pytest.mark.parametrize(
    "place",
    [
        "*Password:* §\nOrder: ORD-2001",
        '{"user":"jane","newPassword":"§","remember":true}',
        "my api key is\n```\n§\n```\nand it fails",
        "Server=db;Password=§;Encrypt=true",
        "<password>§</password><user>jane</user>",
        "token=§ expires2027x",
        "secret_password=§ (from the log)",
    ],
)
def test_what_surrounds_a_secret_stays(place: str) -> None:
    assert mask(place.replace("§", PASSWORD)) == place.replace("§", "[secret]")


PIECES = ["password", "token", "key", "pin", " is ", ":", "=", " ", "\n", '"', "`", "*", "_", "&", ",", "/", "@", "://"]
PIECES += ["abc", "1234", PASSWORD, f"sk_live_{RANDOM}", "4242424242424242", "[secret]", "Bearer ", "\x1b", "[1m"]


@settings(max_examples=500, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_masking_twice_changes_nothing_more(text: str) -> None:
    assert mask(mask(text)) == mask(text)


def test_a_run_of_names_is_not_read_again_from_each_name(monkeypatch: pytest.MonkeyPatch) -> None:
    read: list[int] = []
    judge = named_secrets._is_secret
    monkeypatch.setattr(named_secrets, "_is_secret", lambda *given: read.append(len(given[1])) or judge(*given))

    mask("key:" * 1000)
    short = sum(read)
    read.clear()
    mask("key:" * 4000)

    assert 0 < sum(read) < 5 * short


def test_a_secret_is_found_wherever_a_long_text_is_cut_for_searching(monkeypatch: pytest.MonkeyPatch) -> None:
    text = "\n\n".join(text for text, _ in SECRETS)
    uncut = mask(text)

    monkeypatch.setattr(named_secrets, "_WINDOW", 7)

    assert mask(text) == uncut


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("New password will be Sunshine2027", "New password will be [secret]"),
        ("security code 737, thanks", "security code [secret], thanks"),
        ("4111 1111 1111 1111 12/28 456", "[card ending 1111] [secret]"),
        ("the three digits on the back are 912", "the three digits on the back are [secret]"),
        ("2FA backup codes: 8841-2290 7731-0042 and more", "2FA backup codes: [secret] and more"),
        (f"AWS: AKIA{'B7' * 8} / {'wJ4/' * 10}", "AWS: [secret] / [secret]"),
        ("https://example.com/reset/9f8e7d6c5b4a39281706", "https://example.com/reset/[secret]"),
        ("https://example.com/reset/how-to-reset-2fa-in-2027", None),
        ("My backup codes are lost, and the password will be changed", None),
    ],
)
def test_what_goes_with_a_card_an_account_or_a_reset_link(text: str, masked: str | None) -> None:
    assert mask(text) == mask(masked or text) == (masked or text)
