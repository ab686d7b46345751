"""The gRPC service: another way in to the HTTP API's services."""

import os

# gRPC reads this once, as it loads. Its handlers for fork() would stall each sandbox's start, and
# no child of this process uses gRPC.
os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")
