"""A stock gRPC client, which knows only what reflection tells it."""

import grpc
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.json_format import MessageToDict, ParseDict
from google.protobuf.message_factory import GetMessageClass
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)

SERVICE = "stepwell.v1.Stepwell"


class Rpc:
    def __init__(self, address, key):
        self.key = key
        self.channel = grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)])
        self.reflected = ProtoReflectionDescriptorDatabase(self.channel)
        self._pool = DescriptorPool(self.reflected)

    def __call__(self, name, /, headers=None, service=SERVICE, **fields):
        """The answer as a dict, or an iterator of them for a stream."""
        described = self._pool.FindServiceByName(service).methods_by_name[name]
        request, response = map(GetMessageClass, (described.input_type, described.output_type))
        kind = self.channel.unary_stream if described.server_streaming else self.channel.unary_unary
        send = kind(
            f"/{service}/{name}",
            request.SerializeToString,
            lambda data: MessageToDict(response.FromString(data)),
        )
        metadata = {"authorization": f"Bearer {self.key}", **(headers or {})}
        return send(
            ParseDict(fields.pop("request", fields), request()), 120, list(metadata.items())
        )
