"""A provider's key `id` stands where every other definition shows the id of its record."""

from uuid import UUID

from stepwell.authoring.definitions import SavedView
from stepwell.core.definitions.kinds import MODELS
from tests.support.api import unique


def test_no_other_key_of_a_definition_has_the_name_of_a_records_field():
    beside = {field.alias for field in SavedView.model_fields.values()} - {"version"}
    clashes = [
        (model.__name__, field.alias)
        for model in MODELS
        for field in model.model_fields.values()
        if field.alias in beside
    ]
    assert clashes == [("Provider", "id")]


def test_a_provider_with_an_id_is_saved_listed_edited_and_exported(stack, api):
    name = unique("ledger")
    path = f"/v1/providers/{name}"
    assert api.ok("PUT", path, {"id": "item.id"})["id"] == "item.id"
    assert api.ok("PUT", path, api.get(path) | {"description": "Edited"})["id"] == "item.id"
    listed = api.get("/v1/providers", limit=500)["items"]
    assert [each["id"] for each in listed if each["name"] == name] == ["item.id"]
    assert "id: item.id" in stack.cli("export", f"provider/{name}").stdout
    assert api.ok("DELETE", path)["id"] == "item.id"


def test_a_provider_without_one_never_takes_its_records_id_for_it(stack, api):
    name = unique("ledger")
    path = f"/v1/providers/{name}"
    api.apply({"kind": "Provider", "name": name, "id": None})
    assert UUID(api.ok("PUT", path, api.get(path) | {"description": "Edited"})["id"])
    exported = stack.cli("export", f"provider/{name}").stdout
    assert (name in exported, "id:" in exported) == (True, False)
