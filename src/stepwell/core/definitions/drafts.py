"""Checking documents that are given as JSON, and whose answers are small or JSON too.

So all of it can be done in a subprocess, however large the documents are.
"""

import json
from collections.abc import Collection
from dataclasses import replace

from stepwell.core.access import Resource
from stepwell.core.definitions.automation import Automation
from stepwell.core.definitions.demo_data import propose_demo_data
from stepwell.core.definitions.validation import check
from stepwell.core.errors import Invalid, Problem
from stepwell.core.jsonvalue import Json, encode, has_more_values_than, raw_if_large
from stepwell.core.model import MOST_PROBLEMS

MOST_VALUES = 1_000_000
"""The most in one definition. Every process that uses it decodes it, and keeps it in memory."""


def check_encoded(
    data: bytes, defined: Collection[Resource], ignored: Collection[str]
) -> tuple[list[Problem], list[tuple[Resource, bytes]]]:
    """Return the problems of a list of documents and, if none is a mistake, each one's JSON.

    The `ignored` keys are taken out of each document first.
    """
    documents = [_without(ignored, each) for each in json.loads(data)]
    for index, document in enumerate(documents):
        if has_more_values_than(MOST_VALUES, document):
            message = (
                f"this is over the limit of {MOST_VALUES:,} values in one definition. "
                "Shorten its demo data, or keep the data in a database or a file."
            )
            return [Problem((index,), message)], []
    checked = check(documents, defined)
    problems = checked.problems
    if len(problems) > MOST_PROBLEMS:
        problems = sorted(problems, key=lambda each: each.is_warning)[:MOST_PROBLEMS]
    if not checked.is_valid:
        return problems, []
    resources = (each.resource for each in checked.definitions)
    return problems, list(zip(resources, map(encode, documents), strict=True))


def propose_for(data: bytes, defined: Collection[Resource], ignored: Collection[str]) -> Json:
    """Propose demo data for a document, less the `ignored` keys. Raises Invalid."""
    checked = check([_without(ignored, json.loads(data))], defined)
    if not checked.is_valid:
        problems = [replace(each, location=each.location[1:]) for each in checked.problems]
        raise Invalid("Mend the automation's mistakes first.", problems[:MOST_PROBLEMS])
    if not isinstance(automation := checked.definitions[0], Automation):
        raise Invalid("Only an automation has demo data.")
    return raw_if_large(propose_demo_data(automation))


def propose_for_stored(spec: str) -> Json:
    return raw_if_large(propose_demo_data(Automation.model_validate(json.loads(spec))))


def _without(keys: Collection[str], document: Json) -> Json:
    if not isinstance(document, dict):
        return document
    return {key: value for key, value in document.items() if key not in keys}
