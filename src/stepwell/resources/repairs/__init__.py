"""The reconciler's repairs, which make up for what a crash or an outage left undone."""
