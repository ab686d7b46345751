"""A flow that does nothing, served."""

from prefect import flow


@flow
def nothing():
    pass


if __name__ == "__main__":
    nothing.serve("bench")
