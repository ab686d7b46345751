"""One turn of an agent: requests to its model and calls of its tools, each checkpointed."""
