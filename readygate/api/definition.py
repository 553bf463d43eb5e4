"""The operations as one API, and its OpenAPI document."""

from functools import cache
from typing import Any

from django.http import Http404
from ninja import NinjaAPI, Swagger
from ninja.errors import AuthenticationError, HttpError, ValidationError
from ninja.operation import Operation

from readygate.api import assessments, builds, decisions, errors, evidence, gate, sources


class Api(NinjaAPI):
    def get_openapi_operation_id(self, operation: Operation) -> str:
        return operation.view_func.__name__


api = Api(
    title="Readygate",
    version="1",
    description="Send a token as `Authorization: Bearer TOKEN`. No token can sign, reject or revoke a decision.",
    urls_namespace="api",
    openapi_url=None,  # urls.py routes the document and the docs page
    docs=Swagger(settings={"validatorUrl": None}),  # the validator is on another host
)
for module in (gate, builds, decisions, assessments, evidence, sources):
    api.add_router("", module.router)
for error_class in (Exception, Http404, HttpError, ValidationError, AuthenticationError):  # replacing ninja's own
    api.add_exception_handler(error_class, errors.respond)


@cache  # it depends on nothing but the code
def openapi_document() -> dict[str, Any]:
    """Ninja's document, with each operation's scopes added to its description."""
    document = api.get_openapi_schema()
    for methods in document["paths"].values():
        for operation in methods.values():
            scopes = " or ".join(f"`{scope}`" for scope in operation["x-scopes"])
            operation["summary"] = operation["summary"].capitalize()
            operation["description"] += f"\n\nScope: {scopes}"
    return document
