"""The providers that come with Stepwell, written as users write their own."""

from functools import cache
from importlib.resources import files

from stepwell.core.documents.yaml_reader import read_yaml
from stepwell.core.triggers.provider import Provider


@cache
def built_in_providers() -> dict[str, Provider]:
    texts = (each.read_text() for each in files(__name__).iterdir() if each.name.endswith(".yaml"))
    providers = (Provider.model_validate(read_yaml(text)[0][0].value) for text in texts)
    return {provider.name: provider for provider in providers}
