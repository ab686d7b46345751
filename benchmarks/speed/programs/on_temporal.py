"""The ceiling: workflows of one activity, which keep no records of their own."""

import sys
from datetime import timedelta
from functools import partial
from uuid import uuid4

import aiohttp
import uvloop
from temporalio import activity, workflow
from temporalio.client import Client
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from benchmarks.speed.programs.serving import post, serve

_TIMEOUT = {"start_to_close_timeout": timedelta(seconds=30)}


@workflow.defn
class Regular:
    @workflow.run
    async def run(self, _body: dict) -> None:
        await workflow.execute_activity("nothing", **_TIMEOUT)


@workflow.defn
class Local:
    @workflow.run
    async def run(self, body: dict) -> None:
        await workflow.execute_local_activity("send", body, **_TIMEOUT)


async def main(port, receiver, address):
    client, session, queue = await Client.connect(address), aiohttp.ClientSession(), str(uuid4())

    @activity.defn
    async def nothing() -> None:
        pass

    @activity.defn
    async def send(body: dict) -> None:
        await post(session, receiver, body)

    async def execute(type_, body):
        await client.execute_workflow(
            type_.run, body, id=str(uuid4()), task_queue=queue, request_eager_start=True
        )

    async with Worker(
        client,
        task_queue=queue,
        workflows=[Regular, Local],
        activities=[nothing, send],
        workflow_runner=UnsandboxedWorkflowRunner(),
    ):
        await serve(port, {"regular": partial(execute, Regular), "local": partial(execute, Local)})


if __name__ == "__main__":
    uvloop.run(main(*sys.argv[1:]))
