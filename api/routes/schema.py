"""The route that publishes the JSON Schema of definitions."""

from fastapi import APIRouter

from stepwell.core.definitions.schema import definition_schema
from stepwell.core.jsonvalue import Json

router = APIRouter(tags=["Public"])


@router.get("/schema.json")
async def get_schema() -> dict[str, Json]:
    """Give the JSON Schema of a definition file."""
    return definition_schema()
