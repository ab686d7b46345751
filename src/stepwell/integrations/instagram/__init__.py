"""Steps publish images on Instagram."""

from stepwell.integrations.instagram.tools import InstagramInput
from stepwell.plugin import Integration

INTEGRATION = Integration(tools={"instagram.publish": InstagramInput}, icon="image")
