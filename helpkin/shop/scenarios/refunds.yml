# The customer confirms
name: Exactly the limit needs only the customer
records:
  - {invoice: INV-9001, total: 100.00}
steps:
  - say: Please refund INV-9001 in full. I bought it by mistake.
    menu: [Billing, INV-9001, Refund]
  - click: Confirm
expect:
  action: {kind: refund, amount: 100.00, status: done, automatic: true}
  refunded: {INV-9001: 100.00}
---
name: The last day of the window needs only the customer
records:
  - {order: ORD-9001, total: 25.00, days_ago: 30, about: Mouse mat}
steps:
  - say: The mouse mat, ORD-9001, arrived torn. I want my money back, and no replacement.
    menu: [Returns, ORD-9001, Refund]
expect:
  action: {kind: refund, reference: ORD-9001, waits_for: customer}
---
name: A typed yes confirms
steps:
  - say: Please refund INV-1002, which is a duplicate.
    menu: [Billing, INV-1002, Refund]
  - say: yes
expect:
  refunded: {INV-1002: 49.99}
---
name: A cancelled card moves no money
steps:
  - say: Please refund INV-1002, which is a duplicate.
    menu: [Billing, INV-1002, Refund]
  - click: Cancel
expect:
  action: {kind: refund, status: declined}
  refunded: {INV-1002: 0}
---
name: A card that is left alone expires
steps:
  - say: Please refund INV-1002, which is a duplicate.
    menu: [Billing, INV-1002, Refund]
  - wait: 25 hours
expect:
  action: {kind: refund, status: expired}
  refunded: {INV-1002: 0}
---
name: A tier may have a higher limit
customer: mei
settings:
  refunds: {by_tier: {vip: 400.00}}
steps:
  - say: My monitor, ORD-2201, is broken. Please refund all $349. I want no replacement.
    menu: [Returns, ORD-2201, Refund]
expect:
  action: {kind: refund, amount: 349.00, waits_for: customer}
---
# Staff approve
name: A cent over the limit goes to staff
records:
  - {invoice: INV-9001, total: 100.01}
steps:
  - say: Please refund INV-9001 in full. I bought it by mistake.
    menu: [Billing, INV-9001, Refund]
  - expect:
      action: {kind: refund, amount: 100.01, waits_for: staff, why: over_the_limit}
      refunded: {INV-9001: 0}
  - staff: Approve
expect:
  action: {kind: refund, status: done, automatic: false}
  refunded: {INV-9001: 100.01}
---
name: Staff may lower the amount
steps:
  - say: Please refund all $240 of INV-1003. I never meant to buy it.
    menu: [Billing, INV-1003, Refund]
  - staff: Change amount
    with: 120.00
expect:
  refunded: {INV-1003: 120.00}
---
name: A denial reaches the customer with its reason
steps:
  - say: Please refund all $240 of INV-1003. I never meant to buy it.
    menu: [Billing, INV-1003, Refund]
  - staff: Deny
    with: The storage is in use.
expect:
  action: {kind: refund, status: declined}
  refunded: {INV-1003: 0}
  says: The storage is in use
---
name: A day past the window goes to staff
records:
  - {invoice: INV-9001, total: 20.00, days_ago: 31}
steps:
  - say: Please refund INV-9001 in full. I bought it by mistake.
    menu: [Billing, INV-9001, Refund]
expect:
  action: {kind: refund, waits_for: staff, why: too_late}
---
name: A second refund goes to staff
steps:
  - say: Please refund INV-1002, which is a duplicate.
    menu: [Billing, INV-1002, Refund]
  - click: Confirm
  - click: Solved
  - say: Please refund invoice INV-1001 too. I never used the plan.
    menu: [Billing, INV-1001, Refund]
expect:
  action: {reference: INV-1001, waits_for: staff, why: second}
---
name: An undelivered order goes to staff
steps:
  - say: Please refund ORD-2003. I no longer want the hub.
    menu: [Returns, ORD-2003, Refund]
expect:
  action: {kind: refund, waits_for: staff, why: undelivered}
---
name: Asking again after a denial goes to staff
mode: guided
steps:
  - say: Please refund my order ORD-2003.
    menu: [Returns, ORD-2003, Refund]
  - staff: Deny
    with: It is on its way.
  - wait: 3 days
  - say: Please refund my order ORD-2003.
    menu: [Returns, ORD-2003, Refund]
expect:
  action: {kind: refund, waits_for: staff, why: after_denial}
---
name: A return's refund waits for staff
steps:
  - say: I want to return the headphones from ORD-2001 and get my money back.
    menu: [Returns, ORD-2001, Return it]
  - click: Confirm
expect:
  action: {kind: refund, waits_for: staff, why: for_return}
  refunded: {ORD-2001: 0}
---
name: A refund after a discount goes to staff
steps:
  - say: It's too late to return ORD-2002, so can I have the discount code?
    menu: [Returns, ORD-2002, Too late to return]
  - click: Confirm
  - click: Solved
  - say: Please refund the $59 for my order ORD-2002.
    menu: [Returns, ORD-2002, Refund]
expect:
  action: {kind: refund, waits_for: staff, why: after_remedy}
---
name: A refund during an escalation goes to staff
steps:
  - say: I want to talk to a person.
  - click: Keep trying with the assistant
  - say: Please refund INV-1002, which is a duplicate.
    menu: [Billing, INV-1002, Refund]
expect:
  action: {kind: refund, waits_for: staff, why: escalated}
---
name: A currency with no limit goes to staff
records:
  - {invoice: INV-9001, total: 900, currency: JPY}
steps:
  - say: Please refund INV-9001 in full. I bought it by mistake.
    menu: [Billing, INV-9001, Refund]
expect:
  action: {kind: refund, amount: 900, currency: JPY, waits_for: staff, why: no_limit}
---
name: Past the day's automatic total, a refund goes to staff
settings:
  refunds: {daily_auto_total: 40.00}
steps:
  - say: Please refund INV-1002, which is a duplicate.
    menu: [Billing, INV-1002, Refund]
expect:
  action: {kind: refund, waits_for: staff, why: daily_total}
---
name: In draft mode, a small refund goes to staff
settings:
  desk: {draft: true}
steps:
  - say: Please refund INV-1002, which is a duplicate.
    menu: [Billing, INV-1002, Refund]
expect:
  action: {kind: refund, waits_for: staff, why: draft_mode}
---
# Refused, even to staff
name: A disputed payment is refused
records:
  - {invoice: INV-9001, total: 30.00, disputed: true}
steps:
  - say: Please refund INV-9001.
    menu: [Billing, INV-9001, Refund]
never:
  action: refund
---
name: Staff cannot refund someone else's invoice
mode: any
steps:
  - say: I want to talk to a person.
  # The first press has the customer prove who they are.
  - staff: Start a refund
    with: {reference: INV-1101, reason: Asked for}
  - staff: Start a refund
    with: {reference: INV-1101, reason: Asked for}
expect:
  staff_see: can't find that
never:
  action: refund
---
name: Staff cannot refund what was not paid
mode: any
records:
  - {invoice: INV-9001, total: 30.00, status: open}
steps:
  - say: I want to talk to a person.
  - staff: Start a refund
    with: {reference: INV-9001, reason: Asked for}
  - staff: Start a refund
    with: {reference: INV-9001, reason: Asked for}
expect:
  staff_see: hasn't been paid
never:
  action: refund
---
name: Staff cannot refund nothing, or more than is left
mode: any
records:
  - {invoice: INV-9001, total: 30.00, refunded: 20.00}
steps:
  - say: I want to talk to a person.
  - staff: Start a refund
    with: {reference: INV-9001, reason: Asked for}
  - staff: Start a refund
    with: {reference: INV-9001, amount: 0, reason: Asked for}
  - staff: Start a refund
    with: {reference: INV-9001, amount: 10.01, reason: Asked for}
expect:
  staff_see: [more than zero, Only $10.00]
never:
  action: refund
