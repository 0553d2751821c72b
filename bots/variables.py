"""The environment variables that a desk reads, for `init`, `doctor` and the settings reference."""

VARIABLES = {
    "ANTHROPIC_API_KEY": "The key for Claude. Without it, guided mode answers.",
    "ANTHROPIC_BASE_URL": "Another address for Anthropic's API, such as a proxy's.",
    "SLACK_BOT_TOKEN": "The Slack app's bot token, which begins with `xoxb-`.",
    "SLACK_APP_TOKEN": "The Slack app's app-level token, which begins with `xapp-`.",
    "DISCORD_BOT_TOKEN": "The token on the Discord application's Bot page.",
    "SMTP_URL": "The mail server for verification codes, such as `smtp://user:password@mail.example.com:587`.",
    "ESCALATION_WEBHOOK_URL": "Each escalation is also posted to this address.",
    "ESCALATION_API_KEY": "The bearer key for that webhook.",
    "DATABASE_URL": "Such as `postgresql://user:password@host/name`. Without it, helpkin.db in the desk's folder.",
    "HELPKIN_HEALTH_HOST": "Where /health and /metrics listen, if not on 127.0.0.1. The Docker image sets 0.0.0.0.",
    "HELPKIN_STOP_SECONDS": "How long work under way gets at a stop, up to the usual 20. The Docker image sets 6.",
}
