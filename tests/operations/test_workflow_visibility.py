"""What an operator can read in Temporal about work that is under way."""

import asyncio
import json

from tests.support.api import unique
from tests.support.model import PATH as MODEL_PATH
from tests.support.model import Model, ask, calls, says
from tests.support.oauth import Provider
from tests.support.receiver import Reply
from tests.support.steps import approval, code, for_each, http, loop, main, set_, wait
from tests.support.waiting import until


def describe(stack, workflow_id):
    return stack.temporal(lambda client: client.get_workflow_handle(workflow_id).describe())


def progress_of(stack, record):
    pending = describe(stack, record["workflowId"]).raw_description.pending_activities
    return [json.loads(each.data) for one in pending for each in one.heartbeat_details.payloads]


def query(stack, workflow_id, name):
    return stack.temporal(lambda client: client.get_workflow_handle(workflow_id).query(name))


def steps_of(stack, run):
    return {each["id"]: each["status"] for each in query(stack, run["workflowId"], "steps")}


def details_of(stack, workflow_id):
    return query(stack, workflow_id, "__temporal_workflow_metadata").current_details


def summaries_of(stack, id_prefix):
    async def read(client):
        found = client.list_workflows(f"WorkflowId STARTS_WITH '{id_prefix}'", limit=20)
        handles = [client.get_workflow_handle(each.id) async for each in found]
        return [await (await handle.describe()).static_summary() for handle in handles]

    return stack.temporal(read)


def test_a_for_each_counts_its_items_in_its_heartbeat_also_after_a_wait(stack, api, receiver):
    receiver.routes["/bad"] = Reply(status=400)
    receiver.hold("/held")
    body = (wait("pause", seconds="{{item.pause}}"), http("get", f"{receiver.url}/{{{{item.to}}}}"))
    each = for_each("each", *body, concurrency=1, onItemError="continue")
    items = [("ok", 0), ("bad", 0), ("ok", 1.5), ("held", 0), ("ok", 0)]
    run = api.start(
        api.automation(each, set_("last")), [{"to": to, "pause": pause} for to, pause in items]
    )
    until(lambda: progress_of(stack, run) == [{"each": {"items": 5, "ended": 3, "failed": 1}}])
    assert steps_of(stack, run) == {"each": "PROCESSING", "last": "PENDING"}


def test_a_loop_counts_its_passes_in_its_heartbeat(stack, api, receiver):
    receiver.hold("/", when=lambda _: len(receiver.requests) == 3)
    run = api.start(api.automation(loop("again", http("get", receiver.url), maxPasses=5)))
    until(lambda: progress_of(stack, run) == [{"again": {"passes": 2, "maxPasses": 5}}])


def test_an_agent_counts_its_answers_calls_and_tokens_in_its_heartbeat(stack, api, receiver):
    model = Model(receiver, calls(("absent", {})), says("Done"))
    answer, gate = receiver.routes[MODEL_PATH], receiver.hold("/unused")

    def hold_the_second(request):
        if len(receiver.to(MODEL_PATH)) == 2:
            gate.wait()
        return answer(request)

    receiver.routes[MODEL_PATH] = hold_the_second
    run = api.start(api.automation(ask("ask", model.agent(api), prompt="Go")))
    expected = {"ask": {"answers": 1, "toolCalls": 1, "tokens": 120}}
    until(lambda: progress_of(stack, run) == [expected])


def test_a_job_shows_its_percentage_but_not_its_message(stack, api, receiver):
    receiver.hold("/")
    source = main(f"api.progress(40, 'Billing Ada')\napi.http.get('{receiver.url}')")
    job = api.start_job(api.template(source))
    until(lambda: progress_of(stack, job) == [{"job": {"percent": 40}}])


def test_the_steps_query_follows_a_run_into_a_new_history_and_past_its_end(stack, api):
    run = api.start(api.automation(set_("first"), wait("pause", seconds=600), set_("last")))
    waiting = {"first": "FINISHED", "pause": "WAITING", "last": "PENDING"}
    until(lambda: steps_of(stack, run) == waiting)

    async def wake_until_it_continues_as_new(client):
        handle = client.get_workflow_handle(run["workflowId"])
        first_history = (await handle.describe()).run_id
        while (await handle.describe()).run_id == first_history:
            await asyncio.gather(*(handle.signal("wake", "another step") for _ in range(50)))

    stack.temporal(wake_until_it_continues_as_new)
    until(lambda: steps_of(stack, run) == waiting)
    assert details_of(stack, run["workflowId"]).startswith("The run waits in `pause`.")
    api.ok("POST", f"/v1/runs/{run['id']}/cancel")
    until(lambda: stack.workflow_status(run) == "COMPLETED")
    assert steps_of(stack, run) == api.reread(run).statuses
    assert "waits" not in details_of(stack, run["workflowId"])


def test_a_wait_with_no_deadline_has_a_timer_that_names_its_step(stack, api):
    run = api.start(api.automation(approval("sign-off", "admin")))
    until(lambda: stack.history(run).events[-1].HasField("timer_started_event_attributes"))
    assert stack.history(run).events[-1].user_metadata.summary.data == b'"Wait in sign-off"'


def test_the_steps_query_agrees_with_the_api_on_runs_that_have_ended(stack, api):
    for middle in (set_("middle"), code("middle", "raise ValueError")):
        run = api.run(set_("first"), middle, set_("last"))
        until(lambda run=run: stack.workflow_status(run) != "RUNNING")
        assert list(steps_of(stack, run).items()) == list(run.statuses.items())


def test_errands_say_what_they_are_for(stack, api):
    name = unique("listener")
    target = {"automation": api.automation(set_("a"))}
    type_ = api.subscribe(target, type="RUN_ERROR", name=name, debounce={"seconds": 1})
    api.run(code("fails", "raise ValueError"))
    for kind, summary in {
        "fan-out": f"Hand an event to its subscriptions: `event-type/{type_}`",
        "flush-group": f"Hand on a debounced or batched group of events: `event/{name}`",
    }.items():
        until(lambda kind=kind, summary=summary: summary in summaries_of(stack, kind))


def test_the_exchange_of_an_oauth_code_names_its_connection(stack, api, receiver):
    provider = Provider(api, receiver)
    provider.consent()
    summary = f"Exchange an OAuth code for tokens: `connection/{provider.name}`"
    until(lambda: summary in summaries_of(stack, "exchange-code"))


def test_a_schedule_and_what_it_starts_name_their_definition(stack, api, receiver):
    polling = {"mode": "app", "provider": "polling", "poll": {"request": {"url": receiver.url}}}
    for trigger, prefix, purpose in [
        ({"mode": "schedule", "cron": "0 0 1 1 *"}, "firing", "Start the work that is due"),
        (polling, "poll", "Poll for new items"),
    ]:
        name = api.automation(set_("a"), trigger=trigger)
        id_ = api.get(f"/v1/automations/{name}")["id"]
        until(lambda id_=id_: not stack.sql("SELECT FROM errands WHERE subject = $1", id_))

        async def trigger_and_read_note(client, id_=id_):
            schedule = client.get_schedule_handle(f"schedule-{id_}")
            await schedule.trigger()
            return (await schedule.describe()).schedule.state.note

        assert f"automation/{name}, to {purpose.lower()}." in stack.temporal(trigger_and_read_note)
        summaries = until(lambda prefix=f"{prefix}-{id_}": summaries_of(stack, prefix))
        assert set(summaries) == {f"{purpose}: `automation/{name}`"}


def test_the_reconciler_says_what_it_is_for(stack):
    assert "resends lost signals" in details_of(stack, "stepwell-reconciler")
