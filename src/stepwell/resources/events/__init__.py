"""The publishing and storage of events. The package `subscriptions` hands them on."""
