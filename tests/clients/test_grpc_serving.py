import re
import socket

from tests.support.grpc import SERVICE, Rpc
from tests.support.stack import stepwell
from tests.support.steps import set_


def test_without_temporal_it_is_not_ready_and_still_accepts_a_start(stack, api):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        nowhere = f"127.0.0.1:{closed.getsockname()[1]}"
        options = "--port", "0", "--grpc-port", "0"
        try:
            stack.spawn("api", *options, ready="gRPC is at", TEMPORAL_ADDRESS=nowhere)
            rpc = Rpc(re.findall(r"gRPC is at (\S+)", stack.log.read_text())[-1], api.key)
            states = [
                rpc("Check", service="grpc.health.v1.Health", request={"service": name})["status"]
                for name in ("", SERVICE)
            ]
            run = rpc("StartRun", automation=api.automation(set_("a")))
        finally:
            stack.stop_others()
    assert (states, run["status"]) == (["SERVING", "NOT_SERVING"], "PENDING")


def test_a_port_that_is_taken_is_named_and_not_shared(stack):
    address = stack.client["grpcAddress"]
    options = "--port", "0", "--grpc-port", address.partition(":")[2]
    done = stepwell("api", *options, env=stack.server_env, timeout=60)
    assert done.stderr.endswith(f"error: Cannot listen on {address}. Pick another --grpc-port.\n")
