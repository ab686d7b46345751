import pytest

from tests.support.api import unique
from tests.support.steps import call, main, set_, where


def automation(*steps, **fields):
    return {"kind": "Automation", "name": unique("draft"), "steps": steps, **fields}


def problems(api, definition):
    found = api.ok("POST", "/v1/validate", {"definition": definition})["problems"]
    return [(each["location"], each["message"]) for each in found]


def test_mistakes_are_located_in_the_draft(api):
    [(location, message)] = problems(api, automation(set_("each"), set_("b", after=["eahc"])))
    assert location[:3] == ["steps", 1, "after"]
    assert 'Did you mean "each"?' in message
    [(location, message)] = problems(api, automation(call("a", "not-there-at-all")))
    assert location == ["steps", 0, "automation"]
    assert problems(api, 7)[0][0] == []


def test_validating_stores_nothing_and_takes_what_get_gave(api):
    draft = automation(set_("a"))
    assert problems(api, draft) == []
    assert api.send("GET", f"/v1/automations/{draft['name']}").status_code == 404
    api.apply(draft)
    assert problems(api, {**api.get(f"/v1/automations/{draft['name']}"), "version": 99}) == []
    [(_, message)] = problems(api.account(roles=["AUTOMATION_READ"]), draft)
    assert "may not write" in message


@pytest.mark.parametrize(
    "text", ["zip: 01234\nnote: |\n  a\n", "\ufeffzip: 01234\r\nnote: |\r\n  a\r\n"]
)
def test_yaml_is_read_as_apply_reads_it(api, text):
    read = api.ok("POST", "/v1/read-yaml", {"text": text})
    assert read["document"] == {"zip": "01234", "note": "a\n"}


@pytest.mark.parametrize(("text", "line"), [("a: 1\na: 2", 2), ("a: 1\n---\nb: 2", 3), ("", 1)])
def test_yaml_with_a_mistake_gives_no_document(api, text, line):
    read = api.ok("POST", "/v1/read-yaml", {"text": text})
    assert (read["document"], [each["line"] for each in read["problems"]]) == (None, [line])


def test_demo_data_is_proposed_for_a_draft(api):
    draft = automation(set_("a", {"to": "{{trigger.customer.email}}"}))
    proposed = api.ok("POST", "/v1/propose-demo-data", {"definition": draft})
    api.apply(draft)
    assert proposed == api.get(f"/v1/automations/{draft['name']}/demo-data")
    assert "email" in str(proposed["demoData"])
    assert api.send("POST", "/v1/propose-demo-data", {"definition": {}}).status_code == 422


def test_a_cron_is_put_in_words_by_debians_rules(api):
    explained = api.get("/v1/cron", cron=" 30  9 13 * FRI", timezone="Asia/Tokyo", count=3)
    assert explained["words"] == "At 09:30, on day 13 of the month, or on Friday"
    assert [each[11:16] for each in explained["times"]] == ["00:30"] * 3
    assert "five fields" in api.send("GET", "/v1/cron", cron="* *").json()["detail"]


def test_trying_an_event_starts_nothing(api):
    template = api.template(main("pass"), options={"input": {"scope": "part", "format": "csv"}})
    type_ = api.subscribe({"jobTemplate": template})
    trial = {"type": type_, "filter": where("message.total", "gte", 100), "jobTemplate": template}

    def result(**more):
        return api.ok("POST", "/v1/try-event", {**trial, "input": {"scope": "all"}, **more})

    passed = result(message={"total": 100})
    assert passed["matches"]
    assert passed["input"] == {"type": type_, "metadata": {}, "message": {"total": 100}}
    assert passed["templateInput"] == {"scope": "all", "format": "csv"}
    missed = result(message={"totl": 100}, inputMode="replace")
    assert (missed["matches"], missed["templateInput"]) == (False, {"scope": "all"})
    assert "message.total" in missed["warnings"][0]
    assert api.get("/v1/event-history", type=type_)["items"] == []
    assert api.get("/v1/jobs", template=template)["items"] == []
    assert api.account().send("POST", "/v1/try-event", trial).status_code == 403
    misspelt = {**trial, "filter": where("mesage.total", "gte", 100)}
    assert 'Did you mean "message"' in api.send("POST", "/v1/try-event", misspelt).json()["detail"]


def test_event_types_are_the_platforms_and_those_in_use(api):
    published = api.publish(unique("CUSTOM_SEEN"))["type"]
    subscribed = api.subscribe({"automation": api.automation(set_("a"))})

    def types(client):
        return {each["type"]: each["isCustom"] for each in client.get("/v1/event-types")["items"]}

    assert types(api).items() >= {"JOB_ERROR": False, published: True, subscribed: True}.items()
    assert types(api.account(grants=[f"event-type:{published}:read"])) == {published: True}
