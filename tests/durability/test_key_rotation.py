from tests.support.hooks import SignedHook
from tests.support.oauth import Provider
from tests.support.stack import stepwell
from tests.support.steps import http, set_


def test_after_a_rotation_the_new_key_alone_opens_secrets_tokens_and_runs(own_stack, receiver):
    stack, gate = own_stack.start(), receiver.hold("/wait")
    secret = f"{{{{secrets.{stack.api.secret('s3cr3t')}}}}}"
    use = http("use", receiver.url, query={"kept": "{{steps.load.output.v}}", "fresh": secret})
    wait = http("wait", f"{receiver.url}/wait", timeout=600)
    run = stack.api.start(stack.api.automation(set_("load", {"v": secret}), wait, use))
    receiver.wait_for("/wait")
    provider = Provider(stack.api, receiver)
    provider.lifetimes = [0]
    provider.consent()
    hook = SignedHook(stack.api, secret="a wrong secret")
    hook.deliver({"kept": True})
    stack.stop()

    key = stack.env["STEPWELL_ENCRYPTION_KEYS"] = stepwell("keygen").stdout.strip()
    stack.start()
    assert "Encrypted 8 anew" in stack.cli("secret", "rotate-key").stdout

    stack.add_worker(STEPWELL_ENCRYPTION_KEYS=key)
    api = stack.add_api(STEPWELL_ENCRYPTION_KEYS=key)
    stack.process.suspend()
    gate.set()
    assert api.finish(run)["status"] == "FINISHED"
    assert receiver.requests[-1].target == "/?kept=s3cr3t&fresh=s3cr3t"
    assert (api.run(provider.step)["status"], provider.issued) == ("FINISHED", 2)
    hook.api = api
    hook.set_secret()
    assert (hook.replay(), hook.inputs()) == (["REPLAYED"], [{"kept": True}])
