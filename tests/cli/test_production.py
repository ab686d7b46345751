"""`migrate`, `api` and `worker` on servers that they did not start."""

import asyncio
import ssl
import subprocess
import threading
from contextlib import suppress

import pytest

from tests.support.api import Api
from tests.support.installation import settings_of_another
from tests.support.stack import stepwell
from tests.support.steps import main, set_


@pytest.fixture
def tls_front(stack, tmp_path):
    """Temporal's client settings for a TLS proxy in front of the stack's Temporal."""
    pem, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=temporal.test -days 1"
    extensions = (
        "-addext subjectAltName=DNS:temporal.test -addext basicConstraints=critical,CA:FALSE"
    )
    subprocess.run(
        [*command.split(), *extensions.split(), "-out", pem, "-keyout", key],
        check=True,
        capture_output=True,
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem, key)
    context.set_alpn_protocols(["h2"])

    async def pipe(reader, writer):
        with suppress(OSError):
            while data := await reader.read(65536):
                writer.write(data)
        writer.close()

    async def forward(reader, writer):
        upstream = await asyncio.open_connection(*stack.client["temporalAddress"].split(":"))
        await asyncio.gather(pipe(reader, upstream[1]), pipe(upstream[0], writer))

    loop = asyncio.new_event_loop()
    server = loop.run_until_complete(asyncio.start_server(forward, "127.0.0.1", 0, ssl=context))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    yield {
        "TEMPORAL_ADDRESS": f"127.0.0.1:{server.sockets[0].getsockname()[1]}",
        "TEMPORAL_TLS_SERVER_CA_CERT_PATH": str(pem),
        "TEMPORAL_TLS_SERVER_NAME": "temporal.test",
        "TEMPORAL_API_KEY": "any",
    }
    stack.stop_others()
    loop.call_soon_threadsafe(server.close)


def test_a_new_installation_runs_on_its_own_database_and_namespace_over_tls(stack, tls_front):
    env = settings_of_another(stack) | tls_front
    env["STEPWELL_ENCRYPTION_KEYS"] = stepwell("keygen").stdout.strip()
    assert "Run `stepwell migrate` first" in stepwell("api", env=env).stderr
    assert "Applied 0" not in stepwell("migrate", env=env).stdout
    assert stepwell("migrate", env=env).stdout == "Applied 0 migrations.\n"
    api = Api(stack.add_api(**env).url, stepwell("admin-key", env=env).stdout.strip())
    stack.add_worker(**env)
    assert api.run(set_("a")).output("a") == [{"from": "a"}]
    assert api.job(main("return 1"))["result"] == 1

    # Whoever is left as the administrator, `admin-key` is a way back in.
    api.account(roles=["INSTANCE_ADMIN"]).ok("DELETE", "/v1/users/admin")
    restored = Api(api.url, stepwell("admin-key", env=env).stdout.strip())
    assert restored.get("/v1/users/admin")["roles"] == ["INSTANCE_ADMIN"]
