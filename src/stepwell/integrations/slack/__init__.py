"""Steps post to Slack, and its events and slash commands start automations."""

from importlib.resources import files

from stepwell.integrations.slack.tools import SlackInput
from stepwell.plugin import Integration

INTEGRATION = Integration(
    tools={"slack.post": SlackInput},
    providers={"slack": files(__name__) / "provider.yaml"},
    icon="chat",
)
