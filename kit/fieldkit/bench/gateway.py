"""Reading what a gateway has charged."""

import json
import os
import re
import time
from decimal import Decimal
from typing import Any, NamedTuple

import httpx2
from pydantic import BaseModel, TypeAdapter

from fieldkit.bench.plan import Gateway
from fieldkit.files.fields import Amount
from fieldkit.plans import CannotRunError
from fieldkit.signals import Signals

REQUEST_SECONDS = 10
MAX_REPLY = 2**20
TRIES = 4
MAX_SETTLINGS = 8  # a figure that still moves after this many settling times belongs to a shared key
# By kind: what an address may already end in, the endpoint, and where its reply has the figure.
KINDS = {"litellm": ("/v1", "/key/info", "info.spend"), "openrouter": ("/api/v1", "/api/v1/key", "data.usage")}
AMOUNT: TypeAdapter[Decimal] = TypeAdapter(Amount)


class GatewayError(Exception):
    """The gateway gave no figure. The message never quotes its reply, which may echo the key."""


class Figure(BaseModel):
    dollars: Decimal
    window_ends: str | None = None  # LiteLLM's next reset
    steady: bool = True

    def follows(self, earlier: "Figure") -> bool:
        """There was no reset between the two."""
        return self.dollars >= earlier.dollars and self.window_ends == earlier.window_ends


class Charge(NamedTuple):
    dollars: Decimal  # the least that was spent, if there is a doubt
    doubt: str = ""


def key_of(gateway: Gateway | None) -> str:
    if not (gateway and gateway.key_env):
        return ""
    key = os.environ.get(gateway.key_env, "").strip()
    if not re.fullmatch("[!-~]+", key):
        raise CannotRunError(f"gateway.key_env: Set {gateway.key_env} to the gateway's key.")
    return key


class Meter:
    def __init__(self, gateway: Gateway, key: str, signals: Signals) -> None:
        self._url, self._path = gateway.url, gateway.path or ""
        if gateway.kind in KINDS:
            ending, endpoint, self._path = KINDS[gateway.kind]
            self._url = gateway.url.rstrip("/").removesuffix(endpoint).removesuffix(ending) + endpoint
        self._gateway, self._key, self._signals = gateway, key, signals
        self._pause = min(1, gateway.settle_seconds / 5)
        self._client = httpx2.Client(
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=REQUEST_SECONDS,
            follow_redirects=False,
            trust_env=self._url.startswith("https:"),  # a proxy could read the key in plain HTTP
        )

    def settle(self, before: Figure | None) -> tuple[Figure, Charge]:
        """The figure once it has stood still for the settling time, and what was charged since `before`."""
        quiet, figure = self._gateway.settle_seconds, self.read()
        began = moved = asked = time.monotonic()
        last, dollars, doubt = before or figure, Decimal(0), ""
        while True:
            if figure.follows(last):
                dollars += figure.dollars - last.dollars
            else:
                dollars, doubt = dollars + figure.dollars, "the gateway's figure was reset"
            if figure.dollars != last.dollars:
                moved = time.monotonic()
            steady = asked - moved >= quiet
            if steady or asked - began >= quiet * MAX_SETTLINGS:
                break
            self._signals.sleep(self._pause)
            asked = time.monotonic()
            last, figure = figure, self.read()
        if not steady or (before and not before.steady):
            doubt = "the gateway's figure did not settle, as if the key were shared"
        return figure.model_copy(update={"steady": steady}), Charge(dollars, doubt)

    def read(self) -> Figure:
        for tried in range(1, TRIES):
            try:
                return self._figure(self._fetch())
            except GatewayError:
                self._signals.sleep(tried * self._pause)
        return self._figure(self._fetch())

    def _fetch(self) -> bytes:
        body, deadline = b"", time.monotonic() + REQUEST_SECONDS
        try:
            with self._client.stream("GET", self._url) as reply:
                if reply.status_code != 200:
                    raise GatewayError(f"The gateway replied with HTTP {reply.status_code}.")
                for chunk in reply.iter_bytes():
                    body += chunk
                    if len(body) > MAX_REPLY or time.monotonic() > deadline:
                        raise GatewayError("The gateway's reply is too large or too slow.")
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise GatewayError(f"The gateway could not be reached ({type(error).__name__}).") from None
        return body

    def _figure(self, body: bytes) -> Figure:
        try:
            value: Any = json.loads(body, parse_float=Decimal)
            for step in self._path.split("."):
                holder, value = value, value[int(step) if isinstance(value, list) else step]
            window_ends = holder.get("budget_reset_at") if self._gateway.kind == "litellm" else None
            return Figure(dollars=AMOUNT.validate_python(value), window_ends=window_ends)
        except (ValueError, LookupError, TypeError, RecursionError):
            raise GatewayError(f"The gateway's reply has no amount at {self._path}.") from None
