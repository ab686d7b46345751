"""Filling in a webhook trigger's `response` from stored JSON, which a subprocess can do."""

from stepwell.core.jsonvalue import Json, decoded, raw_if_large
from stepwell.core.notes import Notes
from stepwell.core.variables.resolver import Items, Unresolved, Variables


def response_from(template: Json, trigger: Json, steps: dict[str, Json], run: Json) -> Json:
    """Fill in the template. Raises Failure.

    The trigger's items, and each step's detail and output, may be RawJson. A skipped step's output
    is None.
    """
    for step in steps.values():
        output = step["output"]
        step["output"] = Unresolved("it was skipped") if output is None else Items(decoded(output))
        step["detail"] = decoded(step["detail"])
    roots = {"trigger": Items(decoded(trigger)), "steps": steps, "run": run}
    response = Variables(roots, Notes()).resolve(template)
    return None if isinstance(response, Unresolved) else raw_if_large(response)
