"""Running automations against stand-ins with no server, for `stepwell test`."""
