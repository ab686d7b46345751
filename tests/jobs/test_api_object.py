from tests.support.receiver import Receiver, Reply
from tests.support.steps import code, main


def test_an_async_main_makes_its_calls_side_by_side(api, receiver):
    gate = receiver.hold("/")
    body = f"""
        import asyncio
        answers = await asyncio.gather(*(api.http.get("{receiver.url}") for _ in range(3)))
        return [[each["status"] for each in answers], await api.idempotency.claim("k"), api.input()]
    """
    job = api.start_job(api.template(main(body, is_async=True)))
    receiver.wait_for("/", 3)
    gate.set()
    assert api.finish(job)["result"] == [[200] * 3, True, {}]


def test_other_http_libraries_go_through_the_guard(api, receiver):
    private = Receiver("127.0.0.2")
    receiver.routes["/a"] = lambda request: Reply(request.json)
    body = f"""
        import http.client, json, os, urllib.error, urllib.request
        plain = json.load(urllib.request.urlopen("{receiver.url}/a?b=1", data=b"[1]"))
        tunnel = http.client.HTTPConnection(os.environ["HTTPS_PROXY"].removeprefix("http://"))
        tunnel.set_tunnel("{receiver.url.removeprefix("http://")}")
        tunnel.request("POST", "/a", b"[2]")
        try:
            urllib.request.urlopen("{private.url}")
        except urllib.error.HTTPError as error:
            return [plain, json.load(tunnel.getresponse()), error.code]
    """
    job = api.job(main(body))
    private.close()
    assert (job["result"], private.requests) == ([[1], [2], 403], [])
    assert receiver.requests[0].target == "/a?b=1"


def test_code_cannot_reach_postgres_or_temporal_although_their_host_is_allowed(stack, api):
    database = stack.server_env["STEPWELL_DATABASE_URL"].partition("@")[2]
    urls = [
        f"http://{database}",
        f"http://{stack.client['temporalAddress']}",
        stack.client["temporalUi"],
        stack.client["temporalHttp"],
    ]
    body = """
        import urllib.request
        refused = []
        for url in api.input():
            for get in (api.http.get, urllib.request.urlopen):
                try:
                    get(url)
                except Exception as error:
                    refused.append("private or denied" in str(error))
        return refused
    """
    assert api.job(main(body), urls)["result"] == [True] * 8


def test_code_starts_jobs_with_its_executors_rights(api):
    child = api.template(main("return api.input('n')"))
    start = f"return api.start_job('{child}', {{'n': 1}}, idempotency_key='once')"
    assert api.job(main(start))["error"]["message"].startswith("PermissionError")
    principal = api.runner()
    name = api.template(main(start), principal=principal)
    first, second = api.start_job(name, wait=60), api.start_job(name, wait=60)
    started = api.finish({"id": first["result"]})
    assert (started["result"], started["initiator"], second["result"]) == (
        1,
        principal["name"],
        started["id"],
    )
    assert (started["cause"], started["depth"]) == ({"type": "job", "id": first["id"]}, 1)
    [from_step] = api.run(code("start", start)).output("start")
    assert api.finish({"id": from_step})["origin"] == "run"


def test_what_code_remembers_keeps_a_retry_from_paying_twice(api, receiver):
    body = f"""
        key = api.idempotency.key("pay")
        if api.idempotency.claim(key):
            api.idempotency.put(key, api.http.post("{receiver.url}")["status"])
            raise ConnectionError("after paying")
        return [api.idempotency.get(key), api.job.attempt, api.job.root_id]
    """
    name = api.template(main(body), options={"retry": {"minBackoff": 0}})
    for payments in (1, 2):
        first, second = api.lineage(api.start_job(name))
        assert (second["result"], len(receiver.requests)) == ([200, 2, first["id"]], payments)


def test_a_claim_is_granted_once_among_jobs_until_it_is_released_or_expires(api):
    name = api.template(main("return api.idempotency.claim('order-1')"))
    jobs = [api.start_job(name) for _ in range(6)]
    assert sorted(api.finish(job)["result"] for job in jobs) == [False] * 5 + [True]
    body = """
        keys = api.idempotency
        seen = [keys.claim("order-1"), keys.release("order-1"), keys.claim("order-1", ttl=1e-6)]
        return [*seen, keys.claim("order-1"), keys.get("order-1")]
    """
    assert api.run(code("c", body)).output("c") == [True, None, True, True, None]


def test_code_that_hangs_up_on_its_proxy_is_not_harmed(api, receiver):
    """The kernel resets the connections of a sandbox that is killed in just this way."""
    target = receiver.url.removeprefix("http://")
    source = f"""
        import os, socket, struct, time
        host, port = os.environ["HTTPS_PROXY"].removeprefix("http://").split(":")
        for number in range(40):
            with socket.create_connection((host, int(port))) as proxy:
                proxy.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                proxy.sendall(b"CONNECT {target} HTTP/1.1\\r\\n\\r\\n")
                time.sleep(number / 20_000)
        api.http.get("{receiver.url}")
    """
    job = api.job(main(source))
    assert (job["status"], job["error"]) == ("FINISHED", None)
