"""A second installation on a stack's servers, with a database and a namespace of its own."""

from temporalio.api.workflowservice.v1 import RegisterNamespaceRequest

from stepwell.adapters.keyring import new_key
from tests.support.api import unique


def settings_of_another(stack):
    name = unique("fresh")
    stack.sql(f'CREATE DATABASE "{name}"')
    request = RegisterNamespaceRequest(
        namespace=name, workflow_execution_retention_period={"seconds": 86400}
    )
    stack.temporal(lambda client: client.workflow_service.register_namespace(request))
    server = stack.server_env["STEPWELL_DATABASE_URL"].removesuffix("postgres")
    return {
        "STEPWELL_DATABASE_URL": server + name,
        "STEPWELL_ENCRYPTION_KEYS": new_key(),
        "TEMPORAL_NAMESPACE": name,
    }
