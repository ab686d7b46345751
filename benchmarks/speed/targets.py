"""What each workload is to reach, as a ratio to a peer in the same run or as a count."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Target:
    column: str
    row: str
    least: float | None = None
    most: float | None = None

    def verdict(self, value):
        if self.least is None:
            goal, is_met = f"at most {self.most:g}", value <= self.most
        else:
            goal, is_met = f"at least {self.least:.3g}", value >= self.least
        outcome = "met" if is_met else "MISSED"
        return f"- {self.row}: {self.column} is {value:.2f}, and should be {goal}: {outcome}"


_RATE, _P50 = "Lead in rate", "Lead at p50"

TARGETS = {
    "pipeline": [
        Target(_RATE, "n8n, tuned", least=1.4),
        Target(_RATE, "n8n", least=3.3),
        Target(_RATE, "DBOS", least=1),
        Target("Commits", "Stepwell", most=4),
    ],
    "batch": [
        Target(_P50, "n8n, tuned", least=2.5),
        Target(_RATE, "n8n, tuned", least=2.5),
        Target("WAL, kB", "Stepwell", most=232),
    ],
    "set": [Target(_P50, "n8n, tuned", least=5)],
    "filter": [Target(_P50, "n8n, tuned", least=5)],
    "job": [
        Target(_RATE, "Temporal, one regular activity", least=0.7),
        Target(_P50, "Temporal, one regular activity", least=1 / 1.5),
    ],
    "delivery": [Target(_RATE, "Temporal, one local activity", least=0.8)],
    "apart": [Target(_RATE, "n8n, tuned", least=1.2)],
}
