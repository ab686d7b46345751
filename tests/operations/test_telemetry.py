import json
import re
import subprocess
import sys

import grpc
import httpx
import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.api import unique
from tests.support.grpc import Rpc
from tests.support.receiver import Receiver, Reply
from tests.support.stack import ROOT, Stack
from tests.support.steps import code, for_each, http, job_step, main
from tests.support.waiting import until

TRACE, CALLER = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"


@pytest.fixture(scope="module")
def collector():
    collector = Receiver()
    collector.routes["/v1/traces"] = Reply(b"")
    yield collector
    collector.close()


@pytest.fixture(scope="module")
def stack(tmp_path_factory, collector):
    env = {"OTEL_EXPORTER_OTLP_ENDPOINT": collector.url, "OTEL_BSP_SCHEDULE_DELAY": "100"}
    stack = Stack(tmp_path_factory.mktemp("traced") / "data", **env).start()
    yield stack
    stack.stop()


def spans_in(collector):
    exports = (
        ExportTraceServiceRequest.FromString(each.body) for each in collector.to("/v1/traces")
    )
    return {
        span.span_id.hex(): span
        for export in exports
        for resource in export.resource_spans
        for scope in resource.scope_spans
        for span in scope.spans
        if span.trace_id.hex() == TRACE
    }


def way_to(spans, id_):
    """The names from the caller's span down to this one, or None while one is missing."""
    if id_ == CALLER:
        return []
    above = way_to(spans, spans[id_].parent_span_id.hex()) if id_ in spans else None
    return None if above is None else [*above, spans[id_].name]


def test_one_trace_leads_from_the_request_to_each_outbound_call_and_holds_no_data(
    stack, api, receiver, collector
):
    private = unique("private")
    template = api.template(main(f"api.http.get('{receiver.url}/job')"))
    webhook = {"url": f"{receiver.url}/hook", "body": private}
    name = api.automation(
        for_each("each", http("get", receiver.url + "/step?q={{item}}")),
        job_step("job", template),
        {"id": "send", "type": "tool", "tool": "webhook.send", "with": webhook},
        code("boom", f"raise ValueError('{private}')"),
    )
    run = api.start(name, [private], 60, {"traceparent": f"00-{TRACE}-{CALLER}-01"})
    receiver.wait_for("/hook")

    def way_to_call(path):
        _, trace, id_, _ = receiver.to(path)[0].headers["traceparent"].split("-")
        assert trace == TRACE
        return until(lambda: way_to(spans_in(collector), id_))

    start = ["POST /v1/automations/{name}/runs", f"run {name}"]
    assert way_to_call("/step") == [*start, "step get", "GET"]
    assert way_to_call("/job") == [*start, "step job", f"job {template}", "GET"]
    assert way_to_call("/hook") == [*start, "step send", "delivery 127.0.0.1", "POST"]
    failed = {span.name for span in spans_in(collector).values() if span.status.code == 2}
    assert failed == {f"run {name}", "step boom"}
    assert not any(private.encode() in request.body for request in collector.requests)

    lines = [
        json.loads(line) for line in stack.log.read_text().splitlines() if line.startswith("{")
    ]
    traced = [line for line in lines if line.get("trace_id") == TRACE]
    assert run["id"] in {line.get("run_id") for line in traced}
    assert run.step("job")["detail"]["jobId"] in {line.get("job_id") for line in traced}
    assert private not in stack.log.read_text()


def samples(url):
    text = httpx.get(f"{url}/metrics", trust_env=False).text
    return {
        (sample.name, *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }


def test_metrics_count_failures_waits_and_buckets_and_name_nothing_of_users(api, receiver):
    before, gate = samples(api.url), receiver.hold("/")
    name = api.automation(
        http("get", receiver.url), code("boom", "1 / 0"), concurrency={"key": "one"}
    )
    runs = [api.start(name) for _ in range(3)]
    until(lambda: samples(api.url)["stepwell_bucket_waiters",] == 2)
    assert samples(api.url)["stepwell_full_buckets",] == 1
    gate.set()
    for run in runs:
        api.finish(run)

    def grew_by(*key):
        return samples(api.url).get(key, 0) - before.get(key, 0)

    until(lambda: grew_by("stepwell_executions_total", "run", "ERROR") == 3)
    for histogram in ("queue_wait", "bucket_wait", "execution"):
        assert grew_by(f"stepwell_{histogram}_seconds_count", "run") == 3
    assert grew_by("stepwell_steps_total", "ERROR", "code") == 3
    assert name not in str(samples(api.url))

    exposed = {key[0] for key in samples(api.url)}
    for file in (ROOT / "deploy/monitoring").iterdir():
        assert set() < set(re.findall(r"stepwell_\w+", file.read_text())) <= exposed


def test_an_unforeseen_error_is_logged_with_its_place_and_without_the_data_that_it_quotes(
    stack, api
):
    private, type_ = unique("private"), "CUSTOM_UNFORESEEN"
    stack.sql(
        f"ALTER TABLE events ADD CHECK (type <> '{type_}' OR (metadata->>'n')::int > 0) NOT VALID"
    )
    event = {"type": type_, "metadata": {"n": private}}
    assert api.send("POST", "/v1/events", event).status_code == 500
    rpc = Rpc(stack.client["grpcAddress"], api.key)
    with rpc.channel, pytest.raises(grpc.RpcError, match="INTERNAL"):
        rpc("PublishEvent", type=type_, metadataJson=json.dumps(event["metadata"]))
    until(lambda: stack.log.read_text().count("InvalidTextRepresentationError") >= 2)
    assert "in insert_once" in stack.log.read_text()
    assert private not in stack.log.read_text()


def test_a_task_that_nobody_awaits_logs_no_message_of_its_exceptions():
    script = """if True:
        import asyncio, sys
        from stepwell.adapters.logging import configure_logging

        async def fail():
            raise ExceptionGroup(sys.argv[1], [KeyError(sys.argv[1])]) from OSError(sys.argv[1])

        async def main():
            await asyncio.wait([asyncio.create_task(fail())])

        configure_logging("info")
        asyncio.run(main())
    """
    done = subprocess.run([sys.executable, "-c", script, "private"], capture_output=True, text=True)
    logged = json.loads(done.stderr)["exception"]
    assert re.findall(r"^\w+", logged, re.MULTILINE) == ["OSError", "KeyError", "ExceptionGroup"]
    assert "private" not in done.stderr
