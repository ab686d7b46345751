"""The worker process, which runs workflows and activities from Temporal's task queues."""
