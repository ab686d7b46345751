"""The deliveries and polled items that made no run, kept so that they can be replayed."""
