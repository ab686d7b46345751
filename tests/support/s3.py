"""An S3 server on loopback: moto's, with one bucket."""

import logging
import threading
import xml.etree.ElementTree as ElementTree

import httpx
from werkzeug.serving import make_server

BUCKET = "stepwell"


class S3:
    """Give `env` to whatever should use it.

    With keys and an endpoint there, the client asks no other host for credentials or a region.
    """

    def __init__(self):
        from moto.moto_server.werkzeug_app import create_backend_app  # It takes a second.

        logging.getLogger("werkzeug").setLevel(logging.ERROR)
        self._app = create_backend_app("s3")
        self._server = make_server("127.0.0.1", 0, self._answer, threaded=True)
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        self.url = f"http://127.0.0.1:{self._server.port}"
        self.requests = []
        self.env = {
            "STEPWELL_STORAGE": f"s3://{BUCKET}/{self._server.port}",
            "AWS_ENDPOINT": self.url,
            "AWS_ENDPOINT_URL": self.url,
            "AWS_ENDPOINT_URL_S3": self.url,
            "AWS_METADATA_ENDPOINT": self.url,
            "NO_PROXY": "127.0.0.1",
            "AWS_ALLOW_HTTP": "true",
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": "test",
        }
        self._send("PUT")

    def _answer(self, environ, start_response):
        self.requests.append((environ["REQUEST_METHOD"], environ["PATH_INFO"]))
        return self._app(environ, start_response)

    def _send(self, method, **query):
        answer = httpx.request(method, f"{self.url}/{BUCKET}", params=query, trust_env=False)
        return answer.raise_for_status().text

    def _listed(self, tag, **query):
        listing = ElementTree.fromstring(self._send("GET", prefix=f"{self._server.port}/", **query))
        return listing.findall(f"{{*}}{tag}")

    def sizes(self):
        """The size of each object, by key."""
        objects = self._listed("Contents")
        return {each.findtext("{*}Key"): int(each.findtext("{*}Size")) for each in objects}

    def unfinished_uploads(self):
        return [each.findtext("{*}Key") for each in self._listed("Upload", uploads="")]

    def close(self):
        self._server.shutdown()
        self._server.server_close()
