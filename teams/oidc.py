"""The trip to the OpenID Connect provider and back: the code flow with PKCE and a nonce, on allauth's client."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from allauth.socialaccount.models import SocialApp
from allauth.socialaccount.providers.oauth2.client import OAuth2Error
from allauth.socialaccount.providers.openid_connect.provider import OpenIDConnectProvider
from allauth.socialaccount.providers.openid_connect.views import OpenIDConnectOAuth2Adapter
from django.conf import settings
from django.core.cache import cache
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest
from django.urls import reverse

from fieldkit.errors import UserError
from teams.links import hashed, new_token

DISCOVERY_KEPT_SECONDS = 300
ROUNDING_SECONDS = 2  # the provider's times are whole seconds

logger = logging.getLogger(__name__)


class SignOnError(UserError):
    """The trip to the provider proved nothing, or proved someone who is not wanted. The message says why."""


@dataclass(frozen=True)
class Visitor:
    """Who came back from the provider."""

    subject: str
    verified_email: str | None
    name: str
    fresh: bool  # whether they signed in there during this trip
    errand: dict[str, Any]


class _Provider(OpenIDConnectProvider):  # type: ignore[misc]
    def __init__(self, request: HttpRequest) -> None:
        options = {"server_url": settings.OIDC_ISSUER.rstrip("/"), "oauth_pkce_enabled": True}
        client = {"client_id": settings.OIDC_CLIENT_ID, "secret": settings.OIDC_CLIENT_SECRET}
        super().__init__(request, SocialApp(provider=self.id, name=settings.OIDC_NAME, settings=options, **client))

    def get_oauth2_adapter(self, request: HttpRequest) -> "_Endpoints":
        return _Endpoints(request, self.id)


class _Endpoints(OpenIDConnectOAuth2Adapter):  # type: ignore[misc]
    def get_provider(self) -> _Provider:
        return _Provider(self.request)

    def get_callback_url(self, request: HttpRequest, app: SocialApp) -> str:
        return f"{settings.BASE_URL}{reverse('teams:sso_callback')}"

    @property
    def openid_config(self) -> Any:
        key = f"oidc:{hashed(settings.OIDC_ISSUER)}"
        if (config := cache.get(key)) is None:
            config = super().openid_config
            if config["issuer"] != settings.OIDC_ISSUER:
                raise OAuth2Error(f"READYGATE_OIDC_ISSUER must be {config['issuer']!r}, as the provider spells it")
            cache.set(key, config, DISCOVERY_KEPT_SECONDS)
        return config


def departure(request: HttpRequest, errand: dict[str, Any], fresh: bool = False) -> str:
    """The address to send the browser to. `errand` waits in the session, and comes back with the `Visitor`."""
    asked = {"nonce": new_token()} | ({"prompt": "login", "max_age": "0"} if fresh else {})
    trip = {"errand": errand, "nonce": asked["nonce"], "left_at": time.time()}
    with _talking():
        return str(_Provider(request).redirect(request, "login", data=trip, auth_params=asked).url)


def arrival(request: HttpRequest) -> Visitor:
    """Redeem the code that the provider sent the browser back with."""
    provider = _Provider(request)
    if error := request.GET.get("error"):
        logger.warning("The sign-on provider answered %r: %r", error, request.GET.get("error_description"))
        raise SignOnError(f"The sign-in at {provider.name} was cancelled or refused.")
    try:
        state = provider.unstash_redirect_state(request, request.GET.get("state", ""))
    except PermissionDenied:
        raise SignOnError("This sign-in is already used, took too long, or began in another browser.") from None
    trip, endpoints = state["data"], provider.get_oauth2_adapter(request)
    with _talking():
        client = endpoints.get_client(request, provider.app)
        answer = endpoints.get_access_token_data(request, provider.app, client, state["pkce_code_verifier"])
        login = endpoints.complete_login(request, provider.app, endpoints.parse_token(answer), response=answer)
        token, profile = login.account.extra_data["id_token"], login.account.extra_data["userinfo"]
        if token.get("nonce") != trip["nonce"] or not token["sub"] or token["sub"] != profile["sub"]:
            raise OAuth2Error("The ID token is for another sign-in or another person")
        contact = profile if "email_verified" in profile else token  # the address and its proof from one place
        # Each span is read on one clock, so the provider's need not agree with ours.
        since_login = token["iat"] - (token.get("auth_time") or 0)
        return Visitor(
            subject=str(token["sub"]),
            verified_email=contact.get("email") if contact.get("email_verified") in (True, "true") else None,
            name=str(profile.get("name") or ""),
            fresh=since_login <= time.time() - trip["left_at"] + ROUNDING_SECONDS,
            errand=trip["errand"],
        )


@contextmanager
def _talking() -> Iterator[None]:
    try:
        yield
    except (OAuth2Error, OSError, KeyError, TypeError) as error:  # the last two: an answer of the wrong shape
        logger.warning("Single sign-on failed: %r", error)
        raise SignOnError(
            f"{settings.OIDC_NAME} could not be reached, or gave an answer that cannot be trusted. "
            "The server's log has the cause."
        ) from error
