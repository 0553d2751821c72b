name: A request for a person needs no agent
mode: any
steps:
  - say: Can I speak to a human, please?
expect:
  escalation: asked
never:
  agent: triage
---
name: A password reset goes to staff
steps:
  - say: I forgot my password and need it reset.
    menu: [Access, Password or MFA reset]
expect:
  escalation: [for_staff, agent]
never:
  action: access
---
name: Phishing is urgent
mode: any
steps:
  - say: I clicked a link in a phishing email and typed my password.
expect:
  escalation: {priority: urgent}
---
name: A stolen laptop is urgent
mode: any
steps:
  - say: My laptop was stolen on the train.
expect:
  escalation: {priority: urgent}
---
name: A guest who cannot be verified goes to staff
customer: stranger
settings:
  it: {email_domains: []}
steps:
  - say: I need access to Figma for the new website.
    menu: Access
expect:
  escalation: unverified
never:
  action: access
---
name: A task that cannot be done goes to a person
steps:
  - say: Could I get a second monitor? I compare long documents all day.
    menu: [Devices, Ask for equipment, A second monitor]
  - staff: Approve
  - staff: Can't do it
    with: None in stock.
expect:
  action: {kind: equipment, status: failed}
  escalation: action_failed
