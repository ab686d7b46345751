"""The error that ends a test which lacks a stand-in, a secret or a file."""


class MissingStandIn(Exception):
    """The run needs something that the test does not stand in for.

    It is no Failure, so neither `onError` nor users' code can carry on past it.
    """
