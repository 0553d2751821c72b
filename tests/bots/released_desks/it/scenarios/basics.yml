# Run these with `helpkin test`. `menu` is the buttons that do the same in guided mode, so no key is needed.
name: Access is approved, then granted by hand
settings:
  resources: {figma: {}}
steps:
  - say: I need access to Figma for the new website.
    menu: [Access, Figma, For the new website]
  - expect:
      agent: access
      tool: request_access
      action: {kind: access, reference: figma, waits_for: staff}
  - staff: Approve
  - expect:
      action: {kind: access, waits_for: task}
  - staff: Claim
  - staff: Mark done
expect:
  action: {kind: access, status: done}
---
name: A denial reaches the employee with its reason
settings:
  resources: {figma: {}}
steps:
  - say: I need access to Figma for the new website.
    menu: [Access, Figma, For the new website]
  - staff: Deny
    with: We have no seat left.
expect:
  action: {kind: access, status: declined}
  says: no seat left
---
name: An unlisted resource goes to staff
steps:
  - say: I need access to Ledgerly, to check invoices.
    menu: [Access, Access to something else, Ledgerly]
expect:
  action: {kind: access, waits_for: staff, why: unlisted}
---
name: Equipment needs approval
steps:
  - say: Could I get a second monitor? I compare long documents all day.
    menu: [Devices, Ask for equipment, A second monitor]
expect:
  action: {kind: equipment, waits_for: staff}
---
name: A runbook answers a VPN problem
mode: any
sample_articles: true
steps:
  - say: The VPN keeps disconnecting.
  - click: Solved
expect:
  says: it.example.com/vpn
  ending: solved
never:
  escalation: any
