"""`stepwell test`: running automations against stand-ins, with no server."""
