"""The operations as one API, and its OpenAPI document."""

from functools import cache
from typing import Any

from ninja import NinjaAPI
from ninja.operation import Operation

from readygate.api import assessments, decisions, errors, evidence, gate, sources
from readygate.api.access import Bearer


class Api(NinjaAPI):
    def get_openapi_operation_id(self, operation: Operation) -> str:
        return operation.view_func.__name__

    def set_default_exception_handlers(self) -> None:
        self.add_exception_handler(Exception, errors.respond)


api = Api(
    title="Readygate",
    version="1",
    description="Send a token as `Authorization: Bearer TOKEN`. No token can sign, reject or revoke a decision.",
    openapi_url=None,
)
ROUTERS = [module.router for module in (gate, decisions, assessments, evidence, sources)]
for router in ROUTERS:
    api.add_router("", router)


@cache
def openapi() -> dict[str, Any]:
    """Each operation lists the scopes that open it, any one of which is enough."""
    document = api.get_openapi_schema(path_prefix="/api/v1/")
    described = {one["operationId"]: one for methods in document["paths"].values() for one in methods.values()}
    for operation in (one for router in ROUTERS for view in router.path_operations.values() for one in view.operations):
        name, [bearer] = operation.view_func.__name__, operation.auth_callbacks
        assert isinstance(bearer, Bearer)
        described[name] |= {"summary": name.replace("_", " ").capitalize(), "x-scopes": bearer.scopes}
    return document
