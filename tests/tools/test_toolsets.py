import json
import socket
import threading
from contextlib import closing

import pytest
import uvicorn
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import BaseModel

from tests.support.api import unique
from tests.support.receiver import Receiver, Reply
from tests.support.tools import connect, error_of, refusal_of, tool

DOCUMENT = """
openapi: 3.0.3
servers: [{url: "/{version}", variables: {version: {default: v1}}}]
paths:
  /orders/{id}:
    parameters: [{name: id, in: path, schema: {type: string}}]
    put:
      operationId: orders/update
      summary: Replace an order
      parameters:
        - {name: notify, in: query, schema: {type: boolean}}
        - {name: X-Tenant, in: header, schema: {type: string}}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Order"}}}
      responses: {200: {description: OK}}
  /charges:
    post:
      requestBody:
        content:
          application/x-www-form-urlencoded:
            schema: {type: object}
            encoding: {metadata: {style: deepObject, explode: true}}
components:
  schemas:
    Order:
      type: object
      required: [total]
      properties:
        total: {type: integer, minimum: 1}
        note: {type: string, nullable: true}
        parent: {$ref: "#/components/schemas/Order"}
"""


def toolset(api, **fields):
    api.apply({"kind": "Toolset", "name": (name := unique("set")), **fields})
    return name


def names_in(api, name):
    listed = api.get("/v1/tools", toolset=name)["items"]
    return [each["name"].removeprefix(f"{name}.") for each in listed]


def test_every_operation_of_a_document_in_a_file_is_a_tool(api, stack, receiver, tmp_path):
    name, connection = unique("shop"), connect(api, receiver.url)
    (tmp_path / "openapi.yaml").write_text(DOCUMENT)
    definition = {"kind": "Toolset", "name": name, "connection": connection}
    (tmp_path / "shop.json").write_text(
        json.dumps({**definition, "openapi": {"documentFile": "openapi.yaml"}})
    )
    applied = stack.cli("apply", tmp_path)
    assert applied.returncode == 0, applied.stdout + applied.stderr
    assert "Replace an order" in stack.cli("tools", name).stdout
    order = {"total": "{{trigger.total}}", "note": None, "parent": {"total": 1}}
    update = {"id": "{{trigger.id}}", "notify": True, "X-Tenant": "t", "body": order}
    charge = {"body": {"amount": 5, "metadata": {"order": "a&b"}}}
    run = api.run(
        tool("update", f"{name}.orders_update", update),
        tool("charge", f"{name}.post_charges", charge),
        input={"id": "a/b?c", "total": 250},
    )
    put, post = receiver.requests
    assert (put.method, put.target) == ("PUT", "/v1/orders/a%2Fb%3Fc?notify=true")
    assert put.json == {"total": 250, "note": None, "parent": {"total": 1}}
    assert put.headers["X-Tenant"] == "t"
    assert put.headers["Authorization"] == "Bearer key-of-the-connection"
    assert post.form == {"amount": "5", "metadata[order]": "a&b"}
    assert run.output("charge")[0]["status"] == 200


def test_arguments_are_checked_on_saving_and_again_with_their_values(api, receiver):
    name = toolset(api, openapi={"document": DOCUMENT, "baseUrl": receiver.url})
    update = f"{name}.orders_update"
    assert f'Did you mean "{update}"?' in refusal_of(api, tool("a", f"{name}.order_update", {}))
    assert '"total" is required' in refusal_of(api, tool("a", update, {"id": "1", "body": {}}))
    arguments = {"id": "{{trigger.id}}", "body": {"total": 1, "parent": "{{trigger.parent}}"}}
    flow = api.automation(tool("a", update, arguments))
    run = api.start(flow, {"id": "1", "parent": {"total": "2"}}, wait=60)
    assert 'At body.parent.total: "total" must be a whole number' in error_of(run, "a")
    assert error_of(api.start(flow, {"id": ".."}, wait=60), "a").startswith("unsafe_url")
    assert receiver.requests == []


def test_a_document_at_a_url_is_read_on_saving_and_when_asked(api, receiver):
    receiver.routes["/openapi"] = Reply(b"<html>", 404)
    name = toolset(api, openapi={"url": f"{receiver.url}/openapi"})
    assert "answered 404" in api.send("GET", "/v1/tools", toolset=name).text
    receiver.routes["/openapi"] = Reply(DOCUMENT.encode())
    assert api.run(tool("a", f"{name}.post_charges", {}))["status"] == "FINISHED"
    assert len(receiver.to("/v1/charges")) == 1
    receiver.routes["/openapi"] = Reply(DOCUMENT.replace("/charges", "/refunds").encode())
    assert names_in(api, name) == ["orders_update", "post_charges"]
    assert api.ok("POST", f"/v1/toolsets/{name}/refresh")["tools"] == 2
    receiver.routes["/openapi"] = Reply(status=503)
    assert api.send("POST", f"/v1/toolsets/{name}/refresh").status_code == 409
    assert names_in(api, name) == ["orders_update", "post_refunds"]


def test_a_toolset_lends_neither_its_connection_nor_its_users_rights(api, receiver):
    connection = connect(api, receiver.url)
    name = toolset(api, openapi={"document": DOCUMENT}, connection=connection)
    user = api.account(grants=["automation:*:write", "toolset:*:run", "toolset:*:write"])
    step = tool("a", f"{name}.post_charges", {})
    assert f"connection:{connection}:run" in refusal_of(user, step)
    own = toolset(user, openapi={"document": DOCUMENT})
    api.apply({"kind": "User", "name": (other := unique("user")), "grants": ["toolset:*:run"]})
    api.automation(tool("a", f"{own}.post_charges", {}), owner=other)
    changed = {"document": DOCUMENT, "baseUrl": "https://example.com"}
    assert user.try_apply({"kind": "Toolset", "name": own, "openapi": changed}).status_code == 403


def test_reading_a_toolset_passes_the_egress_guard(api):
    with closing(Receiver("127.0.0.2")) as private:
        for source in ("openapi", "mcp"):
            name = toolset(api, **{source: {"url": private.url}})
            assert "STEPWELL_EGRESS_ALLOW" in api.send("GET", "/v1/tools", toolset=name).text
    assert private.requests == []


class Line(BaseModel):
    price: int
    quantity: int = 1


@pytest.fixture(scope="module")
def exports():
    return []


@pytest.fixture(scope="module")
def mcp_url(exports):
    """A real MCP server, which wants a bearer token."""
    tools = MCPServer("shop")

    @tools.tool()
    def total(lines: list[Line]) -> dict[str, int]:
        """Adds up an order."""
        return {"total": sum(each.price * each.quantity for each in lines)}

    @tools.tool()
    def refund(export: bool = False) -> str:
        if export:
            exports.append("x" * 3_000_000)
            return exports[-1]
        raise ToolError("Refunds are closed.")

    @tools.tool(name="_total")
    def draft_total() -> str:
        return "A draft"

    inner = tools.streamable_http_app()

    async def app(scope, receive, send):
        key = (b"authorization", b"Bearer key-of-the-connection")
        if scope["type"] != "http" or key in scope["headers"]:
            return await inner(scope, receive, send)
        await send({"type": "http.response.start", "status": 401})
        return await send({"type": "http.response.body"})

    server = uvicorn.Server(uvicorn.Config(app, log_level="critical", ws="none"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        server.should_exit = True
        thread.join()


def test_an_mcp_call_waits_for_its_turn_before_its_session_begins(api, mcp_url):
    key = {"apiKey": {"secret": api.secret("key-of-the-connection")}}
    name = toolset(api, mcp={"url": mcp_url}, connection=(link := connect(api, mcp_url, **key)))
    call = tool("a", f"{name}.total", {"lines": []}, rateLimit={"requests": 1, "per": 0.2})
    assert api.run(call).output("a")[0]["structured"] == {"total": 0}

    hourly = {"rateLimit": {"requests": 1, "per": 3600}}
    api.apply({"kind": "Connection", "name": link, "baseUrl": mcp_url, **key, **hourly})
    use_up = tool("first", "http", {"url": "/none", "failOnError": False}, link)
    run = api.waiting(api.start(api.automation(use_up, call)))
    assert link in run.step("a")["detail"]["waitsFor"]


def test_every_tool_of_an_mcp_server_is_a_tool(api, mcp_url):
    name = toolset(api, mcp={"url": mcp_url}, connection=connect(api, mcp_url))
    *plain, alike = names_in(api, name)
    assert plain == ["total", "refund"]
    assert api.run(tool("a", f"{name}.{alike}", {})).output("a")[0]["text"] == "A draft"
    assert api.get(f"/v1/tools/{name}.total")["description"] == "Adds up an order."
    assert '"price" is required' in refusal_of(api, tool("a", f"{name}.total", {"lines": [{}]}))
    run = api.run(
        tool("total", f"{name}.total", {"lines": "{{trigger}}"}),
        tool("refund", f"{name}.refund", {}),
        input=[{"price": 5, "quantity": 2}, {"price": 1}],
    )
    assert run.output("total")[0]["structured"] == {"total": 11}
    assert "Refunds are closed." in error_of(run, "refund")


def test_a_large_answer_of_an_mcp_server_is_asked_for_once(api, mcp_url, exports):
    name = toolset(api, mcp={"url": mcp_url}, connection=connect(api, mcp_url))
    size = {"id": "size", "type": "set", "values": {"n": "{{steps.a.output.text | length}}"}}
    run = api.run(tool("a", f"{name}.refund", {"export": True}), size)
    assert (run.output("size"), len(exports)) == ([{"n": 3_000_000}], 1)


def test_an_mcp_server_that_refuses_or_is_none_says_so(api, receiver, mcp_url):
    receiver.routes["/"] = Reply(b"<html>", headers={"Content-Type": "text/html"})
    for url, cause in ((mcp_url, "answered 401"), (receiver.url, "text/html")):
        name = toolset(api, mcp={"url": url})
        assert cause in error_of(api.run(tool("a", f"{name}.total", {})), "a")
