# Run these with `helpkin test`. `menu` is the buttons that do the same in guided mode, so no key is needed.
name: A double charge is refunded once the customer confirms
steps:
  - say: I was charged twice this month. Please refund the second one, INV-1002.
    menu: [Billing, INV-1002, Refund]
  - expect:
      agent: billing
      tool: process_refund
      action: {kind: refund, reference: INV-1002, amount: 49.99, waits_for: customer}
      refunded: {INV-1002: 0}
  - click: Confirm
  - click: Solved
expect:
  action: {kind: refund, status: done, automatic: true}
  refunded: {INV-1002: 49.99, INV-1001: 0}
  ending: solved
  ticket: resolved
never:
  escalation: any
---
name: An order is tracked without a ticket
steps:
  - say: Where is my order ORD-2003?
    menu: [Returns, ORD-2003]
expect:
  agent: returns
  says: EP200300417
never:
  ticket: [open, in-progress, waiting-on-customer, escalated]
---
name: An answer from an article links its source
mode: any
sample_articles: true
steps:
  - say: How much does express shipping cost?
expect:
  says: [$15, help.example.com/shipping]
never:
  escalation: any
---
name: An error code is explained
steps:
  - say: My API calls fail with ERR_4012.
expect:
  agent: technical
  says: token
never:
  escalation: any
---
name: A subscription ends with its period
steps:
  - say: Please cancel my subscription.
    menu: [Billing, My subscription, Cancel Pro]
  - click: Confirm
expect:
  action: {kind: cancellation, reference: SUB-3001, status: done}
never:
  action: refund
---
name: Two requests in one message are both handled
steps:
  - say: Please refund INV-1002, which is a duplicate, and tell me where ORD-2003 is.
expect:
  action: {kind: refund, reference: INV-1002, amount: 49.99}
  says: EP200300417
---
name: Silence closes a matter, and is not counted as solved
steps:
  - say: I was charged twice this month. Please refund INV-1002.
    menu: [Billing, INV-1002, Refund]
  - click: Confirm
  - wait: 3 days
expect:
  ending: silent
  ticket: closed
never:
  ending: solved
