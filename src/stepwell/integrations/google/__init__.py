"""Steps send e-mail from Gmail, signed in with the OAuth preset `google`."""

from stepwell.integrations.google.gmail import GmailInput
from stepwell.plugin import Integration, OAuthPreset

_PRESET = OAuthPreset(
    base_url="https://gmail.googleapis.com",
    authorize_url="https://accounts.google.com/o/oauth2/v2/auth",
    token_url="https://oauth2.googleapis.com/token",
    scopes=["https://www.googleapis.com/auth/gmail.send"],
    # Without these, Google gives no refresh token.
    parameters={"access_type": "offline", "prompt": "consent"},
)

INTEGRATION = Integration(
    tools={"gmail.send": GmailInput}, presets={"google": _PRESET}, icon="mail"
)
