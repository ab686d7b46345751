"""What a model writes stays text, as what a variable gives does."""

from contextlib import closing

from tests.support.api import unique
from tests.support.mailbox import Mailbox
from tests.support.model import Model, ask, calls, says
from tests.support.receiver import Reply
from tests.support.tools import connect


def test_a_model_mentions_nobody_in_slack_though_its_author_may(api, receiver):
    receiver.routes["/chat.postMessage"] = Reply({"ok": True})
    said = {"channel": "C1", "text": "<!channel> & <https://a.example|b.example>"}
    model = Model(receiver, calls(("slack_post", said)), calls(("alert", said)), says("ok"))
    post = {"tool": "slack.post", "connection": connect(api, receiver.url)}
    alert = {**post, "name": "alert", "with": {"text": "<!here>"}}
    api.run(ask("ask", model.agent(api, tools=[post, alert])))
    assert [each.json["text"] for each in receiver.to("/chat.postMessage")] == [
        "&lt;!channel&gt; &amp; &lt;https://a.example|b.example&gt;",
        "<!here>",
    ]


def test_a_model_writes_an_email_as_plain_text(api, receiver):
    link = '<a href="https://a.example">b.example</a>'
    letter = {"to": "customer@example.com", "subject": "Hello"}
    uses = [("smtp_send", {**letter, key: link}) for key in ("html", "trustedHtml", "text")]
    model = Model(receiver, calls(*uses), says("ok"))
    with closing(Mailbox()) as mailbox:
        api.apply(mailbox.connection(name := unique("mail")))
        api.run(ask("ask", model.agent(api, tools=[{"tool": "smtp.send", "connection": name}])))
    assert [each.get_content_type() for each in mailbox.messages] == ["text/plain"]
    [offer] = model.requests[0]["tools"]
    assert not {"html", "trustedHtml"} & set(offer["function"]["parameters"]["properties"])
    assert ["plain text" in each for each in model.told] == [True, True, False]


def test_a_model_adds_nobody_to_recipients_that_its_author_fixed(api, receiver):
    letter = {"subject": "Hello", "text": "Hello"}
    uses = ("smtp_send", {**letter, "bcc": "other@example.com"}), ("smtp_send", letter)
    model = Model(receiver, calls(*uses), says("ok"))
    with closing(Mailbox()) as mailbox:
        api.apply(mailbox.connection(name := unique("mail")))
        tool = {"tool": "smtp.send", "connection": name, "with": {"to": "team@example.com"}}
        api.run(ask("ask", model.agent(api, tools=[tool])))
    assert (len(mailbox.messages), "Leave it out" in model.told[0]) == (1, True)
