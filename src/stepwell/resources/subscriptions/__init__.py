"""The fan-out of events to their subscribers, and the history of what came of them."""
