"""Short ways to write steps."""

from textwrap import dedent, indent


def main(body, is_async=False):
    head = "async def" if is_async else "def"
    return f"{head} main(api):\n{indent(dedent(body).strip(), '    ')}\n"


def where(field, op, *value, **options):
    return {"field": field, "op": op, **({"value": value[0]} if value else {}), **options}


def set_(id_, values=None, **fields):
    return {"id": id_, "type": "set", "values": values or {"from": id_}, **fields}


def condition(id_, test, **fields):
    return {"id": id_, "type": "condition", "where": test, **fields}


def filter_(id_, test, **fields):
    return {"id": id_, "type": "filter", "where": test, **fields}


def code(id_, body, **fields):
    return {"id": id_, "type": "code", "source": main(body), **fields}


def http(id_, url, after=None, **arguments):
    step = {"id": id_, "type": "tool", "tool": "http", "with": {"url": url, **arguments}}
    return step if after is None else {**step, "after": after}


def for_each(id_, *steps, **fields):
    return {"id": id_, "type": "for_each", "steps": list(steps), **fields}


def loop(id_, *steps, **fields):
    return {"id": id_, "type": "loop", "steps": list(steps), **fields}


def wait(id_, **fields):
    return {"id": id_, "type": "wait", **fields}


def approval(id_, *approvers, **fields):
    return {"id": id_, "type": "approval", "approvers": approvers, **fields}


def call(id_, automation, **fields):
    return {"id": id_, "type": "automation", "automation": automation, **fields}


def job_step(id_, template, **fields):
    return {"id": id_, "type": "job", "template": template, **fields}
