"""Talking to a Stepwell server over HTTP."""
