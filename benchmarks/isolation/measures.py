"""A figure and its target."""

from dataclasses import dataclass

MB = 1_000_000


@dataclass(frozen=True)
class Measure:
    name: str
    value: float
    most: float | None = None
    """The target. A measure with none is only shown."""
    unit: str = ""
    depends_on_machine: bool = False
    """Times and memory do, and so the tests leave them to the benchmark."""

    @property
    def is_missed(self):
        return self.most is not None and self.value > self.most

    def cells(self):
        if self.most is None:
            return [self.name, self._shown(self.value), "", ""]
        target = f"At most {self._shown(self.most)}" if self.most else "None"
        return [self.name, self._shown(self.value), target, "MISSED" if self.is_missed else "Met"]

    def _shown(self, number):
        digits = f"{number:,.0f}" if number >= 100 else f"{number:.3g}"
        return f"{digits} {self.unit}".strip()


def none_of(name, number):
    return Measure(name, number, most=0)


def seconds(name, value, most=None):
    return Measure(name, value, most, "s", depends_on_machine=True)


def unfinished(name, records):
    return none_of(name, sum(each["status"] != "FINISHED" for each in records))


def p99(values):
    """With a hundred values or fewer, this is the largest."""
    return sorted(values)[len(values) * 99 // 100]
