"""Commands that run or prepare a server."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, cast, get_args

import typer

if TYPE_CHECKING:
    from stepwell.local.stack import Addresses
    from stepwell.resources.backend import Backend

app = typer.Typer()

DataDir = Annotated[
    Path | None, typer.Option(help="Where the stack keeps its data.", file_okay=False)
]
Port = Annotated[
    int | None, typer.Option(min=0, max=65535, help="The API's port. Left out, 8470 or a free one.")
]


@app.command()
def dev(data_dir: DataDir = None, port: Port = None) -> None:
    """Run PostgreSQL, Temporal, the API and a worker on this machine."""
    from stepwell.cli.lifetime import forever
    from stepwell.cli.output import show_addresses

    async def stay_up(addresses: "Addresses") -> None:
        show_addresses(addresses, data_dir)
        await forever()

    _run_stack(data_dir, port, stay_up)


@app.command()
def demo(
    data_dir: DataDir = None,
    port: Port = None,
    then_exit: Annotated[bool, typer.Option("--exit", help="Stop afterwards.")] = False,
) -> None:
    """Run the local stack, apply the examples, and run a job and an automation."""
    import asyncio

    from stepwell.cli.demo import show_demo
    from stepwell.cli.lifetime import forever
    from stepwell.cli.output import show_addresses

    async def show(addresses: "Addresses") -> None:
        await asyncio.to_thread(show_demo, addresses)
        show_addresses(addresses, data_dir)
        if not then_exit:
            print(
                "Try `stepwell get runs` in another terminal. Ctrl-C stops the stack.", flush=True
            )
            await forever()

    _run_stack(data_dir, port, show)


def _run_stack(
    data_dir: Path | None, port: int | None, while_up: Callable[["Addresses"], Awaitable[None]]
) -> None:
    from stepwell.cli.lifetime import run_until_signalled
    from stepwell.client.location import default_data_dir
    from stepwell.local.stack import Programs, run_stack

    run_until_signalled(
        run_stack(Programs.require(), data_dir or default_data_dir(), port, while_up)
    )


@app.command()
def install(program: Literal["postgres", "temporal", "bubblewrap"]) -> None:
    """Find a program that `dev` needs, or fetch it from conda-forge. `dev` does this too."""
    from stepwell.local import installing

    print(getattr(installing, program.upper()).require())


@app.command()
def api(
    host: Annotated[str, typer.Option(envvar="STEPWELL_HOST")] = "127.0.0.1",
    port: Annotated[int, typer.Option(envvar="STEPWELL_PORT", min=0, max=65535)] = 8470,
    grpc_port: Annotated[
        int | None,
        typer.Option(envvar="STEPWELL_GRPC_PORT", min=0, max=65535, help="Serve gRPC there too."),
    ] = None,
) -> None:
    """Serve the HTTP API and the console, on your own PostgreSQL and Temporal."""
    from stepwell.api.app import serving
    from stepwell.cli.lifetime import forever, run_until_signalled
    from stepwell.db.startup import wait_for
    from stepwell.serving.server import listen

    async def serve() -> None:
        async with _server_backend() as backend, serving(backend, listener := listen(host, port)):
            await wait_for(backend.db)
            print(f"The API is at http://{host}:{listener.getsockname()[1]}", flush=True)
            await (forever() if grpc_port is None else serve_grpc(backend, grpc_port))

    async def serve_grpc(backend: "Backend", port: int) -> None:
        from stepwell.api.grpc.server import serving_grpc

        async with serving_grpc(backend, host, port) as address:
            print(f"gRPC is at {address}", flush=True)
            await forever()

    run_until_signalled(serve())


@app.command()
def worker(
    only: Annotated[
        list[str] | None,
        typer.Option(
            metavar="runs|jobs|deliveries", help="Take only this work. It may be repeated."
        ),
    ] = None,
    host: Annotated[str, typer.Option(envvar="STEPWELL_HOST")] = "127.0.0.1",
    port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, help="Serve /healthz, /readyz and /metrics here."),
    ] = None,
) -> None:
    """Run workflows, steps and jobs, on your own PostgreSQL and Temporal."""
    from stepwell.cli.lifetime import forever, run_until_signalled
    from stepwell.core.phrases import suggest
    from stepwell.db.startup import wait_for
    from stepwell.worker.worker import Work, working

    chosen = [name for each in only or () for name in each.split(",")]
    for name in set(chosen).difference(get_args(Work)):
        raise typer.BadParameter(
            f'there is no "{name}".{suggest(name, get_args(Work))}', param_hint="--only"
        )

    async def work() -> None:
        async with _server_backend() as backend, AsyncExitStack() as stack:
            if port is not None:
                # A worker with no port is spared the memory that the web framework takes.
                from stepwell.worker.probes import serving_probes

                bound = await stack.enter_async_context(serving_probes(backend, host, port))
                print(f"Its metrics are at http://{host}:{bound}/metrics", flush=True)
            await wait_for(backend.db)
            async with working(backend, cast(list[Work], chosen)):
                print("The worker is ready.", flush=True)
                await forever()

    run_until_signalled(work())


@app.command()
def migrate() -> None:
    """Create or upgrade the tables in your own PostgreSQL."""
    import asyncio

    from stepwell.core.phrases import count
    from stepwell.db.migrate import migrate

    async def run() -> None:
        async with open_backend(is_migrated=False) as backend:
            print(f"Applied {count(len(await migrate(backend.db)), 'migration')}.")

    asyncio.run(run())


@app.command()
def admin_key() -> None:
    """Print a new API key for the user `admin`, straight from the database."""
    import asyncio

    from stepwell.resources.api_keys.service import create_for_admin

    async def run() -> None:
        async with open_backend() as backend:
            print((await create_for_admin(backend)).key)

    asyncio.run(run())


@app.command()
def openapi() -> None:
    """Print the HTTP API's OpenAPI document. It needs no server."""
    import json

    from stepwell.api.app import create_routes

    print(json.dumps(create_routes().openapi(), indent=2))


@app.command()
def proto() -> None:
    """Print the gRPC service's .proto file. It needs no server."""
    from importlib.resources import files

    print(files("stepwell.api.grpc").joinpath("stepwell.proto").read_text(), end="")


@app.command()
def keygen() -> None:
    """Print a new key for STEPWELL_ENCRYPTION_KEYS."""
    from stepwell.adapters.keyring import new_key

    print(new_key())


@asynccontextmanager
async def open_backend(*, is_migrated: bool = True) -> AsyncIterator["Backend"]:
    """Open the backend that the environment names, and check that its database is fit for use."""
    from stepwell.adapters.settings import Settings
    from stepwell.db.startup import check_connection
    from stepwell.resources.backend import Backend

    async with Backend.open(Settings.load()) as backend:
        await check_connection(backend.db.connector, is_migrated=is_migrated)
        yield backend


@asynccontextmanager
async def _server_backend() -> AsyncIterator["Backend"]:
    """Open the backend even if PostgreSQL is away, so that probes are answered meanwhile."""
    from stepwell.adapters.settings import Settings
    from stepwell.db.startup import look_for
    from stepwell.resources.backend import Backend

    async with Backend.open(Settings.load()) as backend:
        await look_for(backend.db)
        async with backend.gathering_hints():
            yield backend
