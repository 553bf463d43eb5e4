"""Reading what a gateway has charged."""

import json
import os
import re
import time
from decimal import Decimal
from typing import Any, NamedTuple

import httpx2
from pydantic import BaseModel, TypeAdapter

from fieldkit.bench.plan import GatewaySettings
from fieldkit.files.fields import Amount
from fieldkit.plans import CannotRunError
from fieldkit.signals import DeferredSignals

REQUEST_SECONDS = 10
MAX_REPLY_BYTES = 2**20
MAX_TRIES = 4
MAX_SETTLE_PERIODS = 8  # a total that still moves after this many `settle_seconds` suggests a shared key
# For each kind: a suffix to strip from the configured URL, the endpoint, and the total's path in the reply.
KINDS = {"litellm": ("/v1", "/key/info", "info.spend"), "openrouter": ("/api/v1", "/api/v1/key", "data.usage")}
AMOUNT: TypeAdapter[Decimal] = TypeAdapter(Amount)


class GatewayError(Exception):
    """The gateway's total could not be read. The message never quotes its reply, which may echo the key."""


class SpendTotal(BaseModel):
    """The running total that the gateway reports for the key."""

    dollars: Decimal
    window_ends: str | None = None  # LiteLLM's next reset
    steady: bool = True

    def follows(self, earlier: "SpendTotal") -> bool:
        """There was no reset between the two."""
        return self.dollars >= earlier.dollars and self.window_ends == earlier.window_ends


class Charge(NamedTuple):
    dollars: Decimal  # the least that was spent, if there is a doubt
    doubt: str = ""  # why the amount cannot be trusted, if it cannot


def read_key(gateway: GatewaySettings | None) -> str:
    if not (gateway and gateway.key_env):
        return ""
    key = os.environ.get(gateway.key_env, "").strip()
    if not re.fullmatch("[!-~]+", key):
        raise CannotRunError(f"gateway.key_env: Set {gateway.key_env} to the gateway's key.")
    return key


class SpendMeter:
    def __init__(self, gateway: GatewaySettings, key: str, signals: DeferredSignals) -> None:
        self._url = gateway.url
        self._path = gateway.path or ""
        if gateway.kind in KINDS:
            ending, endpoint, self._path = KINDS[gateway.kind]
            self._url = gateway.url.rstrip("/").removesuffix(endpoint).removesuffix(ending) + endpoint
        self._gateway = gateway
        self._signals = signals
        self._pause = min(1, gateway.settle_seconds / 5)
        self._client = httpx2.Client(
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=REQUEST_SECONDS,
            follow_redirects=False,
            trust_env=self._url.startswith("https:"),  # a proxy could read the key in plain HTTP
        )

    def settle(self, before: SpendTotal | None) -> tuple[SpendTotal, Charge]:
        """Poll until the total stops changing for `settle_seconds`. Returns it, and the charge since `before`."""
        settle_seconds = self._gateway.settle_seconds
        total = self.read()
        began = changed_at = polled_at = time.monotonic()
        last = before or total
        dollars = Decimal(0)
        doubt = ""
        while True:
            if total.follows(last):
                dollars += total.dollars - last.dollars
            else:
                dollars += total.dollars
                doubt = "the gateway's figure was reset"
            if total.dollars != last.dollars:
                changed_at = time.monotonic()
            steady = polled_at - changed_at >= settle_seconds
            if steady or polled_at - began >= settle_seconds * MAX_SETTLE_PERIODS:
                break
            self._signals.sleep(self._pause)
            polled_at = time.monotonic()
            last, total = total, self.read()
        if not steady or (before and not before.steady):
            doubt = "the gateway's figure did not settle, as if the key were shared"
        return total.model_copy(update={"steady": steady}), Charge(dollars, doubt)

    def read(self) -> SpendTotal:
        for tried in range(1, MAX_TRIES):
            try:
                return self._parse_total(self._fetch())
            except GatewayError:
                self._signals.sleep(tried * self._pause)
        return self._parse_total(self._fetch())

    def _fetch(self) -> bytes:
        body = b""
        deadline = time.monotonic() + REQUEST_SECONDS
        try:
            with self._client.stream("GET", self._url) as reply:
                if reply.status_code != 200:
                    raise GatewayError(f"The gateway replied with HTTP {reply.status_code}.")
                for chunk in reply.iter_bytes():
                    body += chunk
                    if len(body) > MAX_REPLY_BYTES or time.monotonic() > deadline:
                        raise GatewayError("The gateway's reply is too large or too slow.")
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise GatewayError(f"The gateway could not be reached ({type(error).__name__}).") from None
        return body

    def _parse_total(self, body: bytes) -> SpendTotal:
        try:
            value: Any = json.loads(body, parse_float=Decimal)
            for step in self._path.split("."):
                parent, value = value, value[int(step) if isinstance(value, list) else step]
            window_ends = parent.get("budget_reset_at") if self._gateway.kind == "litellm" else None
            return SpendTotal(dollars=AMOUNT.validate_python(value), window_ends=window_ends)
        except (ValueError, LookupError, TypeError, RecursionError):
            raise GatewayError(f"The gateway's reply has no amount at {self._path}.") from None
