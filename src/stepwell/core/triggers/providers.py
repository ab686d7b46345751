"""The providers that integrations bring, written as users write their own."""

from functools import cache

from stepwell.core.documents.yaml_reader import read_yaml
from stepwell.core.errors import Failure
from stepwell.core.integrations.discovery import explain_broken, registry
from stepwell.core.triggers.provider import Provider


def installed_provider_names() -> list[str]:
    return list(registry().providers)


def installed_provider(name: str) -> Provider | None:
    """Return the provider, whether or not a user's replaces it. Raises Failure if it is broken."""
    return _load(name) if name in registry().providers else None


@cache
def _load(name: str) -> Provider:
    loaded = registry().providers[name]
    try:
        documents, remarks = read_yaml(loaded.integration.providers[name].read_text("utf-8"))
        if not all(each.is_warning for each in remarks) or len(documents) != 1:
            raise ValueError("its file must hold one well-formed YAML document")
        provider = Provider.model_validate(documents[0].value)
        if provider.name != name:
            raise ValueError(f'its file calls it "{provider.name}"')
        if problem := next(provider.problems(), None):
            raise ValueError(problem.message)
    except Exception as error:
        message = explain_broken("provider", name, loaded.source, error)
        raise Failure("broken_plugin", message, is_permanent=True) from None
    return provider
