"""The tool `slack.post`."""

from pydantic import Field

from stepwell.integrations.slack.mrkdwn import Mrkdwn
from stepwell.plugin import Failure, Json, ToolCall, ToolInput, call_api

_TRANSIENT_ERRORS = (
    *("ratelimited", "rate_limited", "request_timeout"),
    *("internal_error", "fatal_error", "service_unavailable"),
)


class SlackInput(ToolInput):
    """Posts a message to a Slack channel."""

    connection_need = "http"

    channel: str = Field(min_length=1)
    """The id or the name of a channel, or the id of a user."""
    text: Mrkdwn = Field(min_length=1, max_length=40_000)
    """The message, in Slack's mrkdwn. From a variable or a model, `<…>` is no mention or link."""
    thread_ts: str | None = None
    """The `ts` of the message to reply to."""

    async def run(self, call: ToolCall) -> Json:
        # With link_names, a bare "@channel" in a variable would be a mention.
        body = {"channel": self.channel, "text": self.text, "link_names": False}
        answer = await call_api(
            call,
            "Slack",
            method="POST",
            url="/chat.postMessage",
            headers={"content-type": "application/json; charset=utf-8"},
            body=body | ({"thread_ts": self.thread_ts} if self.thread_ts else {}),
        )
        if answer.get("ok") is not True:  # Slack refuses with a 200.
            error = answer.get("error", "an answer that is not Slack's")
            raise Failure(
                "slack_refused",
                f"Slack did not post the message: {error}.",
                output=[answer],
                is_permanent=error not in _TRANSIENT_ERRORS,
            )
        return {"channel": answer.get("channel"), "ts": answer.get("ts")}
