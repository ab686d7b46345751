"""Reading a JSON document with the line of every key and value, which `json` does not keep."""

import json
import re
from collections.abc import Iterator

from stepwell.core.documents.nodes import Node, Remark
from stepwell.core.jsonvalue import decode

_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[\[\]{}\n]|[^\s\[\]{},:]+')


def read_json(text: str) -> tuple[list[Node], list[Remark]]:
    try:
        if not text.strip() or decode(text) is None:
            return [], []
    except json.JSONDecodeError as error:
        return [], [Remark(error.lineno, f"this is not valid JSON: {error.msg}.")]
    except ValueError as error:
        return [], [Remark(0, f"this is not valid JSON: {error}.")]
    tokens, remarks = _tokens(text), list[Remark]()

    def node_from(token: str, line: int) -> Node:
        if token not in "[{":
            return Node(json.loads(token), line)
        node = Node([] if token == "[" else {}, line)
        while (member := next(tokens))[0] not in "]}":
            if token == "[":
                node.append(node_from(*member))
            else:
                remarks.extend(node.put(json.loads(member[0]), member[1], node_from(*next(tokens))))
        return node

    return [node_from(*next(tokens))], remarks


def _tokens(valid_json: str) -> Iterator[tuple[str, int]]:
    line = 1
    for match in _TOKEN.finditer(valid_json):
        if match[0] == "\n":
            line += 1
        else:
            yield match[0], line
