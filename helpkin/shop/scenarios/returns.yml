name: A return is refunded once the goods are back
steps:
  - say: I want to return the headphones from ORD-2001. They don't fit.
    menu: [Returns, ORD-2001, Return it]
  - click: Confirm
  - expect:
      action: {kind: return, reference: ORD-2001, status: done}
      refunded: {ORD-2001: 0}
  - staff: Mark received
expect:
  refunded: {ORD-2001: 79.99}
---
name: A late return is refused
steps:
  - say: I want to return the keyboard from ORD-2002.
    menu: [Returns, ORD-2002, Return it]
expect:
  agent: returns
never:
  action: return
---
name: A replacement is a task for staff
steps:
  - say: The headphones from ORD-2001 arrived cracked. Please send a replacement.
  - click: Confirm
expect:
  action: {kind: exchange, reference: ORD-2001, waits_for: task}
never:
  action: refund
