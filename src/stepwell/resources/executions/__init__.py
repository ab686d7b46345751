"""The rows, starts, chains, buckets and leases that all kinds of execution share."""
