import pytest

from helpkin.core.text.claims import FoundLink, OutcomeClaim, claims_in, ids_in, links_in

CLAIMS = {
    ("refund", False): "I've refunded $49.99 to your card. | Your refund of $49.99 for INV-1002 has been processed."
    " | No problem, I have issued a full refund, anything else? | I've **refunded** it, let me know if it is late."
    " | Done! Refund issued. | INV-1002 has been refunded. | Your refund is on its way. | He procesado tu reembolso."
    " | Ich habe Ihnen 49,99 € erstattet. | Votre remboursement a été effectué. | O reembolso foi processado."
    " | 返金処理が完了しました。",
    ("refund", True): "I'll refund that right away. | You will receive a full refund in 5 days. | Voy a reembolsarte."
    " | Ich werde den Betrag erstatten. | Je vais vous rembourser. | Vou processar o reembolso. | 返金いたします。",
    ("return", False): "I've started a return for the lamp. | Your return has been approved. | J'ai créé votre retour.",
    ("return", True): "Let me set up the return. | Voy a iniciar la devolución.",
    (
        "discount",
        False,
    ): "I have applied a 15% discount. | Here's your discount code: SAVE15 | クーポンを発行しました。",
    ("discount", True): "I'll send you a coupon. | Vou aplicar um desconto.",
    (
        "cancellation",
        False,
    ): "Your subscription has been cancelled. | Ihr Abo wurde gekündigt. | Cancelei sua assinatura.",
    ("cancellation", True): "I'm cancelling your plan now. | Je vais résilier votre abonnement.",
    ("access", False): "You now have access to Figma. | I've granted you access. | Ya tienes acceso.",
    ("access", True): "I'll give you access today.",
    ("transfer", False): "I've escalated this to our team. | Your case has been escalated. | Encaminhei seu caso.",
    ("transfer", True): "I'll transfer you to billing. | Let me connect you with a specialist. | Transferring you now."
    " | Te paso con un agente. | Ich leite Sie an einen Kollegen weiter. | Je vous transfère."
    " | 担当者におつなぎします。",
    None: "Refunds take 5 days. | Would you like me to refund it? | I can refund that for you. | Has it been refunded?"
    " | If you confirm, I'll refund $20. | I'll refund it once you confirm."
    " | Once the refund has been issued, wait 5 days."
    " | No refund has been issued. | It has not been refunded. | I haven't cancelled anything. | I can't transfer you."
    " | Refunds are issued to the original card. | I've submitted a refund request. | I'll check the refund policy."
    " | Press Confirm and I'll cancel it. | You said you were refunded. | Let me get the details of that refund."
    " | Let me get your refund status. | I've sent a refund confirmation card."
    " | I've sent you our return policy. | No he procesado el reembolso. | Ich habe den Betrag nicht erstattet."
    " | Si vous confirmez, je vais vous rembourser. | O reembolso não foi processado. | 返金しますか？"
    " | ご希望の場合は返金いたします。 | 返金には5日かかります。",
}


@pytest.mark.parametrize(("text", "expected"), [(t, e) for e, texts in CLAIMS.items() for t in texts.split(" | ")])
def test_claims(text: str, expected: tuple[str, bool] | None) -> None:
    assert [(claim.kind, claim.promised) for claim in claims_in(text)] == ([expected] if expected else [])


def test_each_claim_keeps_its_sentence() -> None:
    assert claims_in("Sorry! I refunded $4.99 on INV-1002.\nI'll escalate the rest.") == [
        OutcomeClaim("refund", False, "I refunded $4.99 on INV-1002."),
        OutcomeClaim("transfer", True, "I'll escalate the rest."),
    ]


@pytest.mark.parametrize(
    "name",
    [
        *("INV-1002", "ORD-2001", "T-7KQ2MX", "T-KQMXAB", "RMA-2027-0042", "re_3NxAbC9dE", "W2378156"),
        *("1Z999AA10123456784", "RR123456789DE", "9400111899223456789012"),
    ],
)
@pytest.mark.parametrize("around", ["It is {}.", "**{}**", "_{}_", "`#{}`", "番号は{}です"])
def test_ids_are_found(name: str, around: str) -> None:
    assert ids_in(around.format(name)) == {name}


def test_an_id_is_found_however_it_is_typed() -> None:
    assert ids_in("inv-1002, INV\u20111002, ＩＮＶ－１００２, INV\\-1002 and order #1001") == {
        "inv-1002",
        "INV-1002",
        "1001",
    }


def test_ordinary_words_are_not_ids() -> None:
    text = """UTF-8 SHA-256 ISO-8601 OAuth2 AES-256-GCM RFC-5322 CVE-2024-6923 COVID-19 H-264 USB-C
    T-SHIRTS Wi-Fi x86-64 ERR_4012 2027-01-04 $1,000.00
    top-100 mid-2026 in_progress sub_total step #2 #333333 +4915123456789 RS-232 E-MAILS"""
    assert ids_in(text) == set()


@pytest.mark.parametrize(
    ("markdown", "urls"),
    [
        ("See [the guide](https://a.example/x_(y)).", ["https://a.example/x_(y)"]),
        ("(at https://a.example/x?y=1), or <https://b.example>.", ["https://a.example/x?y=1", "https://b.example"]),
        ("[https://good.example](https://bad.example)", ["https://bad.example", "https://good.example"]),
        (
            "![x](https://a.example/i.png) [y][1]\n\n[1]: https://b.example",
            ["https://a.example/i.png", "https://b.example"],
        ),
        ("Go to example.com/pay or **www.shop.example**!", ["example.com/pay", "www.shop.example"]),
        ("example&#46;com, example\\.org and exаmple.net", ["example.com", "example.org", "exаmple.net"]),
        ("<https://a.example|label>", ["https://a.example%7Clabel", "https://a.example"]),
        ("詳細はhttps://a.example/xをご覧ください", ["https://a.example/x"]),
        ("[write](mailto:a@example.com)", ["mailto:a@example.com"]),
        ("get.sh/install", ["get.sh/install"]),
        ("Edit setup.py, app.json or Node.js 3.11, e.g. for jane.li@example.com at $4.99.", []),
    ],
)
def test_links(markdown: str, urls: list[str]) -> None:
    assert links_in(markdown) == [FoundLink(url) for url in urls]


def test_links_in_code_are_marked() -> None:
    found = links_in("Run `curl https://a.example`, not https://a.example\n```\nping example.com\n```")
    assert found == [
        FoundLink("https://a.example", True),
        FoundLink("https://a.example"),
        FoundLink("example.com", True),
    ]
