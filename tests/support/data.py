"""Projects and databases, as a test uses them."""

import json
from contextlib import asynccontextmanager
from urllib.parse import quote
from uuid import UUID

from stepwell.adapters.settings import Settings
from stepwell.core.masking import Masker
from stepwell.effects.actor import Actor
from stepwell.resources.backend import Backend
from tests.support.api import unique


class Project:
    def __init__(self, api, **fields):
        self.api, self.name = api, unique("project")
        self.path = f"/v1/projects/{self.name}/files"
        self.define(**fields)

    def define(self, **fields):
        self.api.apply({"kind": "Project", "name": self.name, **fields})

    def upload(self, path, content, headers=None):
        response = self.api.http.put(f"{self.path}/{quote(path)}", content=content, headers=headers)
        assert response.is_success, response.text
        return response.json()

    def content(self, path):
        response = self.api.send("GET", f"{self.path}/{quote(path)}")
        assert response.is_success, response.text
        return response.content

    def paths(self):
        return [each["path"] for each in self.api.get(self.path)["items"]]

    def step(self, id_, operation, **fields):
        step = {"id": id_, "type": "project", "project": self.name, "operation": operation}
        return step | fields


class Database:
    """A column is given as its type, with "!" after it if it is unique, or in full."""

    def __init__(self, api, columns, rows=(), **fields):
        self.api, self.name = api, unique("table")
        self.path = f"/v1/databases/{self.name}"
        api.apply(self.definition(columns, **fields))
        if rows:
            api.ok("POST", f"{self.path}/rows", {"rows": rows})

    def definition(self, columns, **fields):
        in_full = {
            name: {"type": each.rstrip("!"), "unique": "!" in each}
            if isinstance(each, str)
            else each
            for name, each in columns.items()
        }
        return {"kind": "Database", "name": self.name, "columns": in_full, **fields}

    def rows(self, *match, **query):
        return self.api.get(f"{self.path}/rows", match=json.dumps(match), **query)["items"]

    def column(self, name, *match, **query):
        return [row[name] for row in self.rows(*match, **query)]

    def load(self, content, **query):
        return self.api.http.post(f"{self.path}/import", content=content, params=query)

    def export(self):
        response = self.api.send("GET", f"{self.path}/export")
        assert response.is_success, response.text
        return response.content

    def step(self, id_, operation, *match, **fields):
        step = {"id": id_, "type": "database", "database": self.name, "operation": operation}
        return step | ({"match": match} if match else {}) | fields


def rule(column, op, *value):
    return {"column": column, "op": op, **({"value": value[0]} if value else {})}


@asynccontextmanager
async def acting_for(stack, api, root_id=None):
    """What a worker gives to an effect, in this process."""
    env = {name.removeprefix("STEPWELL_").lower(): each for name, each in stack.server_env.items()}
    settings = Settings(**{name: env[name] for name in env.keys() & Settings.model_fields.keys()})
    owner_id = UUID(api.get(f"/v1/users/{api.name}")["id"])
    async with Backend.open(settings) as backend:
        yield Actor(backend, None, owner_id, None, Masker(), root_id)


def blob_of(stack, reference):
    """Where a file's content is on disk."""
    [[blob_id]] = stack.sql("SELECT blob_id FROM files WHERE id = $1", reference["fileId"])
    [path] = stack.folder.glob(f"storage/*/{blob_id.hex}")
    return path


def let_expire(stack, blob):
    """As if the time were up for each use of this blob that has an end."""
    stack.sql(
        "UPDATE files SET expires_at = now() WHERE blob_id = $1 AND expires_at IS NOT NULL",
        blob.name,
    )
    stack.sql("UPDATE errands SET due_at = now() - interval '1 hour' WHERE subject = $1", blob.name)
