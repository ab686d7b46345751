"""`slack.post`."""

from stepwell.core.errors import Failure
from stepwell.core.jsonvalue import Json
from stepwell.core.tools.http import HttpInput
from stepwell.core.tools.slack import SlackInput
from stepwell.effects.tools.base import ToolCall
from stepwell.effects.tools.http import call_provider

_PASSING = (
    *("ratelimited", "rate_limited", "request_timeout"),
    *("internal_error", "fatal_error", "service_unavailable"),
)


async def post_to_slack(given: SlackInput, call: ToolCall) -> list[Json]:
    # With link_names, a bare "@channel" in a variable would be a mention.
    body = {"channel": given.channel, "text": given.text, "link_names": False}
    request = HttpInput(
        url="/chat.postMessage",
        method="POST",
        headers={"content-type": "application/json; charset=utf-8"},
        body=body | ({"thread_ts": given.thread_ts} if given.thread_ts else {}),
    )
    answer = await call_provider("Slack", request, call)
    if answer.get("ok") is not True:  # Slack refuses with a 200.
        error = answer.get("error", "an answer that is not Slack's")
        message = f"Slack did not post the message: {error}."
        raise Failure("slack_refused", message, output=[answer], is_permanent=error not in _PASSING)
    return [{"channel": answer.get("channel"), "ts": answer.get("ts")}]
