import asyncio
import json
import re

import httpx
import pytest
from fastapi import Response

from stepwell.api.console import Console
from tests.support.browser import Browser
from tests.support.stack import stepwell

SCRIPT = "console.log('hello');\n" * 100


@pytest.fixture
def get(tmp_path):
    """From the console's files in `tmp_path`, in front of an API that refuses everything."""
    transport = httpx.ASGITransport(Console(Response(status_code=401), tmp_path / "dist"))
    client = httpx.AsyncClient(transport=transport, base_url="http://127.0.0.1")
    return lambda path: asyncio.run(client.get(path))


@pytest.fixture
def _built(tmp_path):
    (tmp_path / "dist/assets").mkdir(parents=True)
    (tmp_path / "dist/index.html").write_text('<meta nonce="__CSP_NONCE__">')
    (tmp_path / "dist/assets/index-1a2b.js").write_text(SCRIPT)
    (tmp_path / "beside.txt").write_text("private")


@pytest.mark.usefixtures("_built")
def test_every_page_is_the_index_with_a_nonce_of_its_own(get):
    paths = ["/", "/index.html", "/automations/a.b", "/%2e%2e/beside.txt", "/%00", "/" + "x" * 999]
    nonces = set()
    for page in map(get, paths):
        nonces.add(nonce := re.fullmatch('<meta nonce="(.+)">', page.text)[1])
        policy = page.headers["Content-Security-Policy"]
        assert f"script-src 'self'; style-src 'self' 'nonce-{nonce}';" in policy
    assert len(nonces) == len(paths)
    assert {get(path).status_code for path in ("/v1", "/v1/other", "/mcp", "/hooks/a")} == {401}


@pytest.mark.usefixtures("_built")
def test_assets_are_compressed_and_kept(get):
    asset = get("/assets/index-1a2b.js")
    assert (asset.text, asset.headers["Content-Encoding"]) == (SCRIPT, "gzip")
    assert "immutable" in asset.headers["Cache-Control"]
    assert get("/assets/index-old.js").status_code == 404


def test_a_console_that_is_not_built_says_how_to_build_it(get):
    assert "make install" in get("/").text


def test_the_api_stays_closed_and_uncached(api):
    anonymous = Browser(api.url)
    assert anonymous.send("GET", "/v1/other").status_code == 401
    assert anonymous.send("POST", "/runs").status_code == 401
    unknown = api.send("GET", "/v1/other")
    assert unknown.json()["code"] == "not_found"
    assert unknown.headers["Cache-Control"] == "no-store"
    assert unknown.headers["X-Content-Type-Options"] == "nosniff"


def test_the_openapi_command_prints_what_the_server_serves(api):
    assert json.loads(stepwell("openapi").stdout) == api.get("/openapi.json")
