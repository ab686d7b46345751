"""Steps send e-mail from Outlook, signed in with the OAuth preset `microsoft`."""

from stepwell.integrations.microsoft.outlook import OutlookInput
from stepwell.plugin import Integration, OAuthPreset

_PRESET = OAuthPreset(
    base_url="https://graph.microsoft.com/v1.0",
    authorize_url="https://login.microsoftonline.com/common/oauth2/v2.0/authorize",
    token_url="https://login.microsoftonline.com/common/oauth2/v2.0/token",
    scopes=["https://graph.microsoft.com/Mail.Send", "offline_access"],
)

INTEGRATION = Integration(
    tools={"outlook.send": OutlookInput}, presets={"microsoft": _PRESET}, icon="mail"
)
