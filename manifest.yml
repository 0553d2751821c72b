# The Slack app. docs/slack.md says how to create it, and what each scope is for.
display_information:
  name: helpkin
  description: A support desk. AI agents answer, and people approve and take over.
  background_color: "#1f4e5f"
features:
  bot_user:
    display_name: helpkin
    always_online: true
  app_home:
    home_tab_enabled: true
    messages_tab_enabled: true
    messages_tab_read_only_enabled: false
  slash_commands:
    - command: /helpkin
      description: Use the support desk
      usage_hint: help
      should_escape: true
oauth_config:
  scopes:
    bot:
      - channels:history
      - channels:read
      - chat:write
      - commands
      - files:read
      - files:write
      - groups:history
      - groups:read
      - im:history
      - im:read
      - im:write
      - reactions:write
      - usergroups:read
      - users:read
      - users:read.email
settings:
  event_subscriptions:
    bot_events:
      - app_home_opened
      - message.channels
      - message.groups
      - message.im
  interactivity:
    is_enabled: true
  org_deploy_enabled: false
  socket_mode_enabled: true
  token_rotation_enabled: false
