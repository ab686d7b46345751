"""When a request may go: rate limits, pauses, and a run's share of requests in flight."""
