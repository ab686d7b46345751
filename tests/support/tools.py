"""Short ways to write tool steps and connections."""

from tests.support.api import unique


def tool(id_, name, arguments, connection=None, **fields):
    step = {"id": id_, "type": "tool", "tool": name, "with": arguments, **fields}
    return {**step, "connection": connection} if connection else step


def connect(api, base_url, key="key-of-the-connection", **fields):
    """The name of a new connection. Unless told otherwise, it sends `key` as a bearer token."""
    name = unique("link")
    fields = fields or {"apiKey": {"secret": api.secret(key)}}
    api.apply({"kind": "Connection", "name": name, "baseUrl": base_url, **fields})
    return name


def error_of(run, id_):
    error = run.step(id_)["error"]
    assert error, run.step(id_)
    return f"{error['code']}: {error['message']}"


def refusal_of(api, *steps):
    """What saving an automation of these steps is refused with."""
    response = api.try_apply({"kind": "Automation", "name": unique("flow"), "steps": steps})
    assert response.status_code == 422, response.text
    return response.json()["detail"]
