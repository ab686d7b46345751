import pytest

from stepwell.core.source import LIGHT_MODULES
from tests.support.receiver import Reply
from tests.support.steps import code, main

pytestmark = pytest.mark.parametrize("runtime", ["light", "cpython"])


@pytest.mark.parametrize(
    ("returned", "items"),
    [("[1, {'a': 2}]", [1, {"a": 2}]), ("{'a': 1}", [{"a": 1}]), ("None", [])],
)
def test_what_main_returns_is_the_items(api, runtime, returned, items):
    assert api.run(code("c", f"return {returned}", runtime=runtime)).output("c") == items


def test_code_reads_its_items_the_input_and_its_user_and_what_it_prints_is_kept(api, runtime):
    body = """
        print("seen", len(api.items), end="!")
        inputs = [api.input(), api.input("n"), api.input("absent", 0)]
        return [*inputs, api.current_user().name, "{{trigger.n}}"]
    """
    run = api.run(code("c", body, runtime=runtime), input={"n": 7})
    assert run.output("c") == [{"n": 7}, 7, 0, "admin", "{{trigger.n}}"]
    assert run.step("c")["detail"]["stdout"] == "seen 1!\n"


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("return {1, 2}", "set"),
        ("return float('nan')", "float"),
        ("a = []\na.append(a)\nreturn a", "Circular"),
    ],
)
def test_a_result_that_is_not_json_fails_the_step_saying_so(api, runtime, body, cause):
    run = api.run(code("c", body, runtime=runtime))
    assert (run["status"], run.step("c")["error"]["code"]) == ("ERROR", "invalid_result")
    assert cause in run.step("c")["error"]["message"]


def test_an_exception_names_its_line_and_keeps_what_was_printed(api, runtime):
    step = api.run(code("c", "print('before')\nraise ValueError('no')", runtime=runtime)).step("c")
    assert step["error"] == {"code": "exception", "message": "ValueError: no (line 3)"}
    assert step["detail"]["stdout"] == "before\n"


@pytest.mark.parametrize(
    ("body", "limit", "expected"),
    [
        ("while True: pass", {"timeout": 1}, "timeout"),
        ("return len('x' * 200_000_000)", {"memory": 64}, "out_of_memory"),
    ],
)
def test_code_is_stopped_at_its_limits(api, runtime, body, limit, expected):
    assert api.run(code("c", body, runtime=runtime, **limit)).step("c")["error"]["code"] == expected


def test_code_makes_requests_from_a_plain_or_an_async_main(api, receiver, runtime):
    receiver.routes["/"] = lambda request: Reply(request.json)
    call = f"api.http.post('{receiver.url}', body={{'n': 1}})"
    run = api.run(
        code("plain", f"return {call}['body']", runtime=runtime),
        {
            "id": "async",
            "type": "code",
            "runtime": runtime,
            "source": main(f"return (await {call})['body']", is_async=True),
        },
    )
    assert run.output("plain") == run.output("async") == [{"n": 1}]


def test_code_cannot_read_the_stacks_files(stack, api, runtime):
    run = api.run(code("c", f"return open('{stack.folder}/client.json').read()", runtime=runtime))
    assert run.step("c")["error"]["message"].startswith(("PermissionError", "FileNotFoundError"))


def test_every_module_that_validation_allows_can_be_imported(api, runtime):
    assert (
        api.run(code("c", f"import {', '.join(LIGHT_MODULES)}", runtime=runtime))["status"]
        == "FINISHED"
    )


def test_codes_globals_are_its_own_and_it_is_not_run_as_a_script(api, runtime):
    source = f"""\
import time
_host = _context = _ask = to_json = json = Api = "mine"
if __name__ == "__main__":
    raise SystemExit
{main("time.sleep(0.01); return [_host, _context, _ask, api.input()]")}"""
    run = api.run({"id": "c", "type": "code", "runtime": runtime, "source": source}, input={})
    assert run.output("c") == ["mine", "mine", "mine", {}]


def test_async_code_can_sleep(api, runtime):
    source = main("import asyncio\nawait asyncio.sleep(0.01)\nreturn 1", is_async=True)
    assert api.run({"id": "c", "type": "code", "runtime": runtime, "source": source}).output(
        "c"
    ) == [1]


def test_each_run_draws_other_random_numbers(api, runtime):
    name = api.automation(
        code("draw", "import random\nreturn {'n': random.random()}", runtime=runtime)
    )
    first, second = (api.start(name, wait=120).output("draw") for _ in range(2))
    assert first != second
