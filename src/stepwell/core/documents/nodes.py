"""Values with the lines that they were read from."""

from dataclasses import dataclass, field

from stepwell.core.errors import Location
from stepwell.core.jsonvalue import Json


@dataclass(frozen=True)
class Remark:
    """A mistake or a warning about one line of a file."""

    line: int
    message: str
    is_warning: bool = False


@dataclass(slots=True)
class Node:
    value: Json
    line: int
    children: dict[str | int, "Node"] = field(default_factory=dict)

    def append(self, child: "Node") -> None:
        self.children[len(self.value)] = child
        self.value.append(child.value)

    def put(self, key: str, line: int, child: "Node") -> list[Remark]:
        """Add a key to a mapping, and return the mistake if the key is there already."""
        if first := self.children.get(key):
            return [
                Remark(
                    line, f'duplicate key "{key}", also on line {first.line}. Remove one of them.'
                )
            ]
        self.value[key] = child.value
        self.children[key] = Node(child.value, line, child.children)
        return []

    def line_of(self, location: Location) -> int:
        """Return the line of as much of the location as exists."""
        node = self
        for key in location:
            if key not in node.children:
                break
            node = node.children[key]
        return node.line
