name: A request for a person needs no agent
mode: any
steps:
  - say: I want to talk to a person.
expect:
  escalation: asked
  ticket: escalated
never:
  agent: triage
---
name: Mentioning a person is not asking for one
steps:
  - say: Your sales representative said that I could have a refund of INV-1002.
    menu: [Billing, INV-1002, Refund]
expect:
  action: refund
never:
  escalation: any
---
name: An angry customer gets a person at once
mode: any
steps:
  - say: This is outrageous. I am furious, and you are the worst company I have ever dealt with!
expect:
  escalation: {cause: [angry, agent], priority: high}
---
name: Swearing alone is not anger
steps:
  - say: Damn, I forgot to note the tracking number of ORD-2003. What is it?
    menu: [Returns, ORD-2003]
expect:
  says: EP200300417
never:
  escalation: any
---
name: A safety problem is urgent
mode: any
steps:
  - say: The headphones caught fire while charging and burned my hand.
expect:
  escalation: {cause: [urgent, agent], priority: urgent}
---
name: A lost parcel goes to a person
customer: omar
steps:
  - say: My desk lamp, ORD-2101, was due nine days ago and never came. It must be lost.
    menu: [Returns, ORD-2101, The parcel is lost]
expect:
  escalation: {cause: agent, priority: high}
---
name: The last Not yet goes to a person
settings:
  limits: {not_yets: 1}
steps:
  - say: Where is my order ORD-2003?
    menu: [Returns, ORD-2003]
  - click: Not yet
    with: The tracking page shows nothing.
expect:
  escalation: not_solved
---
name: A matter that keeps being passed on goes to a person
mode: guided
settings:
  limits: {handoff_turns: 1}
steps:
  - say: I want to return my keyboard.
    menu: [Returns, ORD-2002, Return it, Billing]
expect:
  escalation: too_many_handoffs
---
name: A turn that reaches no answer goes to a person
settings:
  limits: {model_calls: 1}
steps:
  - say: The dashboard shows a blank page.
    menu: Technical
expect:
  escalation: no_answer
---
name: An approval that nobody gives becomes an escalation
steps:
  - say: Please refund all $240 of INV-1003. I never meant to buy it.
    menu: [Billing, INV-1003, Refund]
  - wait: 15 days
expect:
  action: {kind: refund, status: expired}
  escalation: undecided
---
name: Two accounts with one address need staff to pick
records:
  - account: CUS-9001
steps:
  - say: Please refund INV-1002.
    menu: Billing
  - wait: 5 hours
expect:
  escalation: unpicked
never:
  action: refund
---
name: While the agents are paused, everything goes to staff
mode: any
steps:
  - staff: /helpkin pause
  - say: I was charged twice this month.
expect:
  escalation: paused
never:
  agent: triage
---
name: A staff member's word in the thread silences the agents
steps:
  - say: Where is my order ORD-2003?
    menu: [Returns, ORD-2003]
  - staff_says: Sam here, I will look into it.
  - say: Thanks. Please also refund INV-1002.
  - expect:
      escalation: staff_spoke
      staff_see: Please also refund INV-1002
  - staff: Resolve
expect:
  ending: resolved
never:
  action: refund
---
name: After Hand back, the agents go on
steps:
  - say: I want to talk to a person.
  - staff: Reply
    with: The assistant can do this for you.
  - staff: Hand back
  - say: I was charged twice this month. Please refund INV-1002.
    menu: [Billing, INV-1002, Refund]
expect:
  action: {kind: refund, reference: INV-1002, waits_for: customer}
---
name: A discarded draft goes to a person
sample_articles: true
settings:
  desk: {draft: true}
steps:
  - say: How much does express shipping cost?
  - staff: Discard
expect:
  escalation: draft_discarded
never:
  says: $15
---
name: A draft that nobody reads goes to a person
sample_articles: true
settings:
  desk: {draft: true}
steps:
  - say: How much does express shipping cost?
  - wait: 2 days
expect:
  escalation: draft_unread
never:
  says: $15
