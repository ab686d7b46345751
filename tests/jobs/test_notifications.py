import pytest

from tests.support.mailbox import Mailbox
from tests.support.stack import Stack
from tests.support.steps import main
from tests.support.waiting import until

FAILS = main("raise ValueError(f'cannot pay {api.input()}')")


@pytest.fixture(scope="module")
def mailbox():
    mailbox = Mailbox()
    yield mailbox
    mailbox.close()


@pytest.fixture(scope="module")
def stack(tmp_path_factory, mailbox):
    """Its own, since subscribers hear of every job on an instance."""
    settings = {"STEPWELL_SMTP_URL": mailbox.url, "STEPWELL_DIGEST_SECONDS": "5"}
    stack = Stack(tmp_path_factory.mktemp("notices") / "data", **settings).start()
    yield stack
    stack.stop()


@pytest.fixture
def subscriber(stack, api):
    def subscribe(**preferences):
        user = api.account()
        user.address = f"{user.name}@example.com"
        api.apply(
            {
                "kind": "User",
                "name": user.name,
                "roles": ["AUTOMATION_ADMIN"],
                "email": user.address,
            }
        )
        if preferences:
            user.ok("PUT", "/v1/me/notifications", preferences)
        return user

    yield subscribe
    stack.sql("DELETE FROM notification_preferences")


def all_sent(stack):
    until(lambda: not stack.sql("SELECT FROM notices"))


def messages(user):
    return user.get("/v1/me/messages")["items"][::-1]


def test_each_preference_gets_what_it_asks_for(stack, api, mailbox, subscriber):
    silent, final = subscriber(), subscriber(systemMessages=True, intermediateAttempts="final")
    grouped = subscriber(systemMessages=True)
    every = subscriber(email=True, intermediateAttempts="every")
    assert silent.get("/v1/me/notifications") == {
        "systemMessages": False,
        "email": False,
        "intermediateAttempts": "digest",
    }
    name = api.template(FAILS, options={"retry": {"maxAttempts": 3, "minBackoff": 0}})
    first, second, last = (
        job["id"] for job in api.lineage(api.start_job(name, {"iban": "DE89370400"}))
    )
    all_sent(stack)

    assert (messages(silent), messages(every), mailbox.to(grouped.address)) == ([], [], [])
    [message] = messages(final)
    assert (message["subject"], message["link"]) == (
        f"Job {name} failed on attempt 3",
        f"{api.url}/jobs/{last}",
    )
    assert "ValueError: cannot pay" in message["body"]
    assert [each["jobIds"] for each in messages(grouped)] == [[last], [second, first]]
    bodies = [mail.get_content() for mail in mailbox.to(every.address)]
    assert [sum(f"/jobs/{id_}" in body for body in bodies) for id_ in (first, second, last)] == [
        1,
        1,
        1,
    ]
    assert not any("DE89370400" in body for body in bodies)
    assert final.ok("POST", f"/v1/me/messages/{message['id']}/read")["readAt"]
    assert final.get("/v1/me/messages", unread=True)["items"] == []
    assert grouped.send("POST", f"/v1/me/messages/{message['id']}/read").status_code == 404


def test_expiry_is_a_failure_and_success_and_cancellation_are_not(stack, api, subscriber):
    user = subscriber(systemMessages=True)
    api.job(main("pass"))
    api.job(main("raise api.Stop"))
    expired = api.job(main("while True: pass"), timeout=0.5)
    all_sent(stack)
    assert [each["subject"] for each in messages(user)] == [
        f"Job {expired['template']} expired on attempt 1"
    ]


def test_eligibility_is_checked_again_at_sending(stack, api, mailbox, subscriber):
    users = [stays, off, demoted, disabled] = [subscriber(email=True) for _ in range(4)]
    mailbox.defers = {user.address for user in users}
    job = api.job(FAILS)
    until(lambda: set(mailbox.deferred) >= mailbox.defers)
    off.ok("PUT", "/v1/me/notifications", {"email": False})
    api.apply(
        {
            "kind": "User",
            "name": demoted.name,
            "email": demoted.address,
            "roles": ["AUTOMATION_RUNNER"],
        },
        {
            "kind": "User",
            "name": disabled.name,
            "email": disabled.address,
            "roles": ["AUTOMATION_ADMIN"],
            "disabled": True,
        },
    )
    until(lambda: len(stack.sql("SELECT FROM notices")) == 1)
    mailbox.defers = set()
    all_sent(stack)
    assert [user for user in users if mailbox.to(user.address)] == [stays]
    assert api.finish(job) == job


def test_a_digest_is_bounded(stack, api, subscriber):
    user = subscriber(systemMessages=True)
    name = api.template(
        FAILS, options={"retry": {"minBackoff": 600}}, principal=(robot := api.runner())
    )
    api.apply({"kind": "ServiceAccount", "name": robot["name"], "disabled": True})
    for job in [api.start_job(name) for _ in range(25)]:
        api.finish(job)
    all_sent(stack)
    assert sum(int(each["subject"].split()[0]) for each in messages(user)) == 25
    assert max(len(each["jobIds"]) for each in messages(user)) <= 20


def test_only_people_with_an_administrative_role_and_an_address_subscribe(api):
    robot = api.account("ServiceAccount", roles=["INSTANCE_ADMIN"])
    person = api.account(roles=["INSTANCE_ADMIN"])
    assert robot.send("PUT", "/v1/me/notifications", {"systemMessages": True}).status_code == 403
    assert 'has no \\"email\\"' in person.send("PUT", "/v1/me/notifications", {"email": True}).text
