"""A customer's invoices and charges, joined so that each payment has one name.

A charge does not say which invoice it paid; only the invoice does. The charge that Stripe itself made for an invoice
goes by the invoice's number. Every other charge goes by its own id, even once it is attached to an invoice: so a
name never changes, and a charge that pays two invoices is still one payment.
"""

from dataclasses import dataclass, field
from datetime import tzinfo
from typing import Literal

import stripe

from helpkin.adapters.stripe import amounts
from helpkin.adapters.stripe.api import PAGE, Api, all_customer_pages, all_pages, day, id_of
from helpkin.shop import Invoice

NOT_PAID_OUT = ("failed", "canceled")
"""The statuses of a refund that gave nothing back, and never will."""
_Status = Literal["paid", "open", "failed", "void", "refunded"]
_UNCHARGED: dict[str | None, _Status] = {"paid": "paid", "void": "void", "uncollectible": "failed"}


@dataclass
class Entry:
    """One payment. It has an invoice, a charge, or both."""

    id: str
    invoice: stripe.Invoice | None = None
    charge: stripe.Charge | None = None
    aliases: set[str | None] = field(default_factory=set)
    settles: list[stripe.Invoice] = field(default_factory=list)
    """The invoices that its charge paid towards."""

    @property
    def at(self) -> int:
        if self.invoice:
            return self.invoice.status_transitions.paid_at or self.invoice.created
        assert self.charge
        return self.charge.created


async def entries(api: Api, customer_id: str) -> list[Entry]:
    """Return a customer's payments, newest first. All are read, since a partial join could misname one."""
    # Charges first: an invoice exists before its charge, so no charge is seen without the invoice that names it.
    charges = await all_customer_pages(
        api.v1.charges.list_async({"customer": customer_id, "limit": PAGE, "expand": ["data.refunds"]})
    )
    invoices = await all_customer_pages(
        api.v1.invoices.list_async({"customer": customer_id, "limit": PAGE, "expand": ["data.payments"]})
    )
    charged = _by_attempt([charge for charge in charges if id_of(charge.customer) == customer_id])
    found = list(charged.values())
    for invoice in invoices:
        if invoice.status == "draft" or id_of(invoice.customer) != customer_id:
            continue
        if uncharged := _join(invoice, await _payments(api, invoice), charged):
            found.append(uncharged)
    return sorted(found, key=lambda entry: entry.at, reverse=True)


async def find(api: Api, customer_id: str, reference: str) -> Entry | None:
    """Return the one payment that this reference names, trying the exact case first."""
    found = await entries(api, customer_id)
    for fold in (str, str.casefold):
        wanted = fold(reference.strip())
        named = [each for each in found if wanted in {fold(name) for name in (each.id, *each.aliases) if name}]
        if len(named) == 1:
            return named[0]
    return None


async def record(api: Api, entry: Entry, customer_id: str, zone: tzinfo) -> Invoice:
    """Convert an entry to the shop's `Invoice`, with what has been refunded of it."""
    invoice, charge = entry.invoice, entry.charge
    status: _Status
    if charge and charge.status == "succeeded" and charge.captured:
        total, currency = charge.amount_captured, charge.currency
        back = await _refunded(api, charge) + sum([await _credited(api, settled) for settled in entry.settles])
        status = "refunded" if back >= total else "paid"
    elif invoice:
        status = _UNCHARGED.get(invoice.status, "failed" if charge and charge.status == "failed" else "open")
        total, currency = invoice.amount_paid if status == "paid" else invoice.amount_due, invoice.currency
        back = invoice.post_payment_credit_notes_amount
    else:
        assert charge
        status = "failed" if charge.status == "failed" else "void" if charge.refunded else "open"
        total, currency, back = charge.amount, charge.currency, 0
    paid = amounts.paid(total, currency)
    return Invoice(
        id=entry.id,
        customer_id=customer_id,
        status=status,
        total=paid,
        refunded=paid.of(min(paid.minor, amounts.returned(back, currency).minor)),
        disputed=bool(charge and charge.disputed),
        dated=day(entry.at, zone),
        description=_description(entry),
    )


def _by_attempt(charges: list[stripe.Charge]) -> dict[str, Entry]:
    """Group charges by payment intent, whose declined charges are only earlier tries at the same payment."""
    charged: dict[str, Entry] = {}
    for charge in sorted(charges, key=lambda charge: charge.status == "failed"):
        key = id_of(charge.payment_intent) or charge.id
        entry = charged.setdefault(key, Entry(charge.id, charge=charge))
        entry.aliases |= {key, charge.id, charge.receipt_number}
    return charged


def _join(invoice: stripe.Invoice, payments: list[stripe.InvoicePayment], charged: dict[str, Entry]) -> Entry | None:
    """Attach an invoice to its charges' entries. Return a new entry if no charge stands for the invoice."""
    name, own, attached = invoice.number or invoice.id, None, []
    for payment in payments:
        source = getattr(payment.payment, "payment_intent", None) or getattr(payment.payment, "charge", None)
        entry = charged.get(id_of(source) or "")
        if entry is None:
            continue
        if payment.is_default and not (own or entry.invoice):
            own = entry
        elif payment.status == "paid":
            attached.append(entry)
        if payment.status == "paid":
            entry.settles.append(invoice)
    paid_by_others = bool(attached) and invoice.status == "paid"
    if own and own.charge and not (paid_by_others and own.charge.status == "failed"):
        own.id, own.invoice = name, invoice
        own.aliases |= {invoice.id, invoice.receipt_number}
    elif not paid_by_others:
        return Entry(name, invoice=invoice, aliases={invoice.id})
    elif len(attached) == 1:
        attached[0].aliases |= {name, invoice.id}
    return None


async def _payments(api: Api, invoice: stripe.Invoice) -> list[stripe.InvoicePayment]:
    if invoice.payments is not None and not invoice.payments.has_more:
        return invoice.payments.data
    return await all_pages(api.v1.invoice_payments.list_async({"invoice": invoice.id, "limit": PAGE}))


async def _refunded(api: Api, charge: stripe.Charge) -> int:
    """Return what was or is being refunded. Stripe does not promise that `amount_refunded` counts pending refunds."""
    listed = getattr(charge, "refunds", None)
    refunds = listed.data if listed is not None else []
    if listed is not None and listed.has_more:
        refunds = await all_pages(api.v1.refunds.list_async({"charge": charge.id, "limit": PAGE}))
    return max(charge.amount_refunded, sum(each.amount for each in refunds if each.status not in NOT_PAID_OUT))


async def _credited(api: Api, invoice: stripe.Invoice) -> int:
    """Return what credit notes gave back other than by a refund, such as to the customer's balance."""
    if not invoice.post_payment_credit_notes_amount:
        return 0
    notes = await all_pages(api.v1.credit_notes.list_async({"invoice": invoice.id, "limit": PAGE}))
    refunded = sum(refund.amount_refunded for note in notes if note.status != "void" for refund in note.refunds)
    return max(0, invoice.post_payment_credit_notes_amount - refunded)


def _description(entry: Entry) -> str:
    if invoice := entry.invoice:
        return invoice.description or ", ".join(line.description for line in invoice.lines.data[:3] if line.description)
    parts = [entry.charge.description if entry.charge else None, *(settled.number for settled in entry.settles)]
    return ", ".join(filter(None, parts))
