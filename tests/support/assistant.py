"""Stepwell's MCP server as the official client sees it."""

import asyncio
import json

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client


class Assistant:
    def __init__(self, api, mode="auto", headers=None):
        self._api, self._mode, self._headers = api, mode, headers or {}

    def session(self, use):
        """The result of `await use(client)`."""

        async def run():
            headers = {"Authorization": f"Bearer {self._api.key}", **self._headers}
            async with httpx2.AsyncClient(headers=headers, timeout=60, trust_env=False) as http:
                transport = streamable_http_client(f"{self._api.url}/mcp", http_client=http)
                async with Client(transport, mode=self._mode) as client:
                    return await use(client)

        return asyncio.run(run())

    def _call(self, tool, arguments, *, is_error):
        result = self.session(lambda client: client.call_tool(tool, arguments))
        [content] = result.content
        assert result.is_error == is_error, content.text
        return content.text

    def text(self, tool, /, **arguments):
        return self._call(tool, arguments, is_error=False)

    def call(self, tool, /, **arguments):
        return json.loads(self.text(tool, **arguments))

    def refusal(self, tool, /, **arguments):
        return self._call(tool, arguments, is_error=True)
