"""The one road from a model's tool call to a tool."""

import hashlib
import inspect
import json
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Collection, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import anyio

from fieldkit.guard.approval import Approver, DeniedError, Question, Turns, first_available
from fieldkit.guard.arguments import OutOfBoundsError, brief, freeze
from fieldkit.guard.log import Log
from fieldkit.guard.policy import HiddenToolError, Policy, Rules
from fieldkit.guard.results import Output, Result, delimited, stopped

APPROVAL_SECONDS = 120
CALL_SECONDS = 300
MAX_LOGGED = 16_384  # characters of arguments; longer ones are logged by their hash alone
NOBODY = first_available()


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    schema: dict[str, Any]
    run: Callable[[dict[str, Any]], object]  # plain or async; takes the arguments, and returns text or JSON data


class NoResultError(Exception):
    """The tool gave no result. The message is the guard's own."""


class Dispatcher:
    """Runs the calls that a signed decision allows. Use it from one event loop at a time.

    `unchanged` is for tools that live elsewhere: it gives the names of those still defined as they were at the start.
    """

    def __init__(
        self,
        policy: Policy,
        tools: Iterable[Tool],
        *,
        approver: Approver = NOBODY,
        log: Log | None = None,
        approval_seconds: float = APPROVAL_SECONDS,
        call_seconds: float = CALL_SECONDS,
        unchanged: Callable[[], Awaitable[Collection[str]]] | None = None,
        clock: Callable[[], datetime] = lambda: datetime.now(UTC),
    ) -> None:
        self._policy, self._approver, self._log = policy, approver, log or Log()
        self._turns, self._call_seconds = Turns(approval_seconds), call_seconds
        self._unchanged, self._clock = unchanged, clock
        self._allowed: dict[str, tuple[Tool, Rules]] = {}
        self._hidden: dict[str, str] = {}
        self._admit(list(tools))
        decision = policy.decision.model_dump(mode="json", include={"system", "snapshot", "outcome", "valid_until"})
        self._log.write("info", "start", **decision, revision=policy.revision_sha256, tools=list(self._allowed))
        self._note_expiry()

    @property
    def tools(self) -> list[Tool]:
        """The tools to show the model."""
        return [tool for tool, _ in self._allowed.values()]

    async def call(self, name: str, arguments: object, approver: Approver | None = None) -> Result:
        """Check the call, ask if it is gated, run it and log it. Whatever goes wrong comes back as a result."""
        began = time.monotonic()
        entry: dict[str, object] = {"tool": brief(str(name), 200), "outcome": "cancelled", "started": False}
        try:
            result = await self._answer(name, arguments, approver or self._approver, entry)
            entry |= {"outcome": result.outcome, "forged_boundaries": result.forged}
            return result
        finally:
            entry |= {"ms": round((time.monotonic() - began) * 1000, 1), "expired": self._note_expiry()}
            self._log.write("info" if entry["outcome"] == "ran" else "warning", "call", **entry)

    async def refresh(self) -> None:
        """Hide for good any tool that has changed since the start. Raises `NoResultError` if that cannot be told."""
        if not self._unchanged:
            return
        try:
            with anyio.fail_after(self._call_seconds):
                unchanged = await self._unchanged()
        except Exception:
            raise NoResultError("The tool server is not answering, so nothing ran.") from None
        changed = sorted(self._allowed.keys() - unchanged)
        for name in changed:
            del self._allowed[name]
            self._hide(name, "It was redefined or removed after the start.")
        self._point_out(changed)

    def _admit(self, tools: list[Tool]) -> None:
        counts = Counter(tool.name for tool in tools)
        for tool in tools:
            try:
                if counts[tool.name] > 1:
                    raise HiddenToolError("Two tools have this name.")
                rules = self._policy.rules_for(tool.name, tool.description, tool.schema)
            except HiddenToolError as cause:
                self._hide(tool.name, str(cause))
                continue
            self._allowed[tool.name] = tool, rules
            for caution in rules.cautions:
                self._log.write("warning", "caution", tool=tool.name, reason=caution)
        self._point_out(self._hidden)

    def _hide(self, name: str, reason: str) -> None:
        self._hidden[name] = reason
        self._log.write("warning", "hidden", tool=brief(name, 200), reason=reason)

    def _point_out(self, hidden: Collection[str]) -> None:
        if hidden:
            names = [brief(name, 200) for name in hidden]
            self._log.point_out("tools_hidden", tools=names, reason="The agent cannot see these. The log says why.")

    def _note_expiry(self) -> bool:
        if expired := self._policy.has_expired(self._clock()):
            decision = self._policy.decision
            reason = f"THE RECORD EXPIRED after {decision.valid_until}, and is still enforced. Renew it: {decision.url}"
            self._log.write("error", "expired", reason=reason)
        return expired

    async def _answer(self, name: str, arguments: object, approver: Approver, entry: dict[str, object]) -> Result:
        try:
            return delimited(await self._attempt(name, arguments, approver, entry))
        except HiddenToolError as cause:
            entry["reason"] = str(cause)
            return stopped("refused", "There is no such tool.")
        except OutOfBoundsError as cause:
            entry["reason"] = str(cause)
            return stopped("refused", str(cause))
        except (DeniedError, NoResultError) as cause:
            entry["reason"] = str(cause)
            return stopped("denied" if isinstance(cause, DeniedError) else "failed", str(cause))

    async def _attempt(self, name: str, arguments: object, approver: Approver, entry: dict[str, object]) -> Output:
        try:
            frozen = freeze(arguments, self._policy.decision.tool_policy.call_size_cap)
            entry["arguments"] = json.loads(frozen) if len(frozen) <= MAX_LOGGED else None
            entry["arguments_sha256"] = hashlib.sha256(frozen.encode()).hexdigest()
        finally:
            tool, rules = self._find(name)  # a hidden tool gets one answer, whatever its arguments
        rules.check(json.loads(frozen))
        if rules.signed.access == "gated":
            await self._confirm_unchanged(name)
            entry["approved"] = False
            await self._turns.ask(approver, Question(self._policy.decision.system, name, frozen, rules.in_words))
            entry["approved"] = True
        await self._confirm_unchanged(name)
        entry["started"] = True
        return await self._run(tool, json.loads(frozen))

    def _find(self, name: str) -> tuple[Tool, Rules]:
        if name not in self._allowed:
            raise HiddenToolError(self._hidden.get(name, "It was not offered at the start."))
        return self._allowed[name]

    async def _confirm_unchanged(self, name: str) -> None:
        await self.refresh()
        self._find(name)

    async def _run(self, tool: Tool, arguments: dict[str, Any]) -> Output:
        with anyio.move_on_after(self._call_seconds):
            try:
                if inspect.iscoroutinefunction(tool.run):
                    returned: object = tool.run(arguments)
                else:
                    returned = await anyio.to_thread.run_sync(tool.run, arguments, abandon_on_cancel=True)
                return Output.of(await returned if inspect.isawaitable(returned) else returned)
            except NoResultError:
                raise
            except Exception as error:
                return Output(f"{type(error).__name__}: {error}", failed=True)
        raise NoResultError(f"The tool gave no result within {self._call_seconds:g} seconds. It may still have acted.")
