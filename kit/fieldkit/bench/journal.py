"""A run's progress, saved at each step so that it can be resumed."""

import fcntl
import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from decimal import Decimal
from pathlib import Path

from pydantic import BaseModel, ValidationError

from fieldkit.bench.fixtures import TaskSource
from fieldkit.bench.gateway import Charge, SpendTotal
from fieldkit.bench.judge import Judgement
from fieldkit.bench.plan import BenchPlan
from fieldkit.plans import CannotRunError

FILE = "bench.journal"  # not .json, so that DIR/*.json is the evidence and nothing else


class AgentStart(BaseModel):
    """One start of the agent."""

    model: str
    task: str
    number: int  # which attempt at the task
    began: datetime
    before: SpendTotal | None  # None without a gateway
    verdict: Judgement | None = None  # None if it was interrupted; the attempt is then made again
    charge: Charge | None = None  # None until the gateway has settled


class BenchJournal(BaseModel):
    fingerprint: dict[str, str]
    entries: list[AgentStart] = []

    @property
    def spent(self) -> Decimal:
        """The least that the run has cost."""
        return sum((entry.charge.dollars for entry in self.entries if entry.charge), Decimal(0))

    @property
    def unsettled(self) -> AgentStart | None:
        return next((entry for entry in self.entries[-1:] if entry.before and not entry.charge), None)


def fingerprint(plan: BenchPlan, sources: list[TaskSource], key: str) -> dict[str, str]:
    """A hash of each setting that gives the results their meaning. The budget and the settling time may change."""
    settings = plan.model_dump(mode="json", exclude={"budget_usd": True, "gateway": {"settle_seconds"}})
    settings["a task's commit"] = [source.commit for source in sources]
    settings["a task's seed"] = [source.seed and source.seed.hex() for source in sources]
    # Each key has its own total. Two bytes of a slow hash tell keys apart without revealing them.
    settings["the gateway's key"] = hashlib.pbkdf2_hmac("sha256", key.encode(), b"readygate", 10_000, 2).hex()
    return {name: hashlib.sha256(json.dumps(value).encode()).hexdigest() for name, value in settings.items()}


@contextmanager
def open_journal(out: Path, expected: dict[str, str]) -> Iterator[BenchJournal]:
    """Lock the folder and yield its journal, or a new one. Raises `CannotRunError` if the fingerprint differs."""
    try:
        out.mkdir(parents=True, exist_ok=True)
        lock = (out / ".lock").open("w")
    except OSError as error:
        raise CannotRunError(f"Cannot write to {out}: {error.strerror}.") from None
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            journal = BenchJournal.model_validate_json((out / FILE).read_bytes())
        except BlockingIOError:
            raise CannotRunError(f"Another run is writing to {out}.") from None
        except FileNotFoundError:
            journal = BenchJournal(fingerprint=expected)
        except (ValidationError, OSError):
            raise CannotRunError(f"{out / FILE} cannot be read. Start again with another --out.") from None
        names = expected | journal.fingerprint
        if changed := [name for name in names if journal.fingerprint.get(name) != expected.get(name)]:
            raise CannotRunError(
                f"Since the run in {out} began, this has changed: {', '.join(changed)}. "
                "Put it back to resume, or start again with another --out."
            )
        yield journal
