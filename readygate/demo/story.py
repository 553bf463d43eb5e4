"""What the demo's team did in the weeks before the visitor arrived."""

from datetime import datetime, timedelta

from assessments.services import reopening
from checklists.rule import Outcome
from readygate.demo import vendor
from readygate.demo.acting import Stage, Work
from readygate.demo.systems import DemoSystem
from teams.models import Notice
from watches import polling
from watches.models import Source

UNREAD_DAYS = 3


def play(stage: Stage, systems: dict[str, DemoSystem], today: datetime) -> None:
    for days_ago, scene in SCENES.items():
        stage.now = today.replace(hour=9, minute=0) - timedelta(days_ago)
        pretend_watched_until(stage.now)
        scene(stage, systems)
        read_at = stage.now if days_ago > UNREAD_DAYS else None
        Notice.objects.filter(created_at__gt=stage.now).update(created_at=stage.now, read_at=read_at)


def pretend_watched_until(now: datetime) -> None:
    """No watcher runs between the scenes, or while the demo is off. Without this its decisions would be paused."""
    Source.objects.update(read_at=now)


def read_sources(now: datetime) -> None:
    """One round of the watcher."""
    for source_id in Source.objects.values_list("pk", flat=True):
        polling.check(source_id, now)


def _groundwork(stage: Stage, system: DemoSystem, model: str, drill_seconds: int | None) -> Work:
    work = Work(stage, system, model)
    work.pin_model()
    work.declare_tools()
    work.plan_rollback()
    if drill_seconds:
        work.drill(drill_seconds)
    return work


def _deploy_code_reviewer(stage: Stage, systems: dict[str, DemoSystem]) -> None:
    work = _groundwork(stage, systems["Code reviewer"], vendor.LARGE, 48)
    work.show_controls()
    work.attack(2, 200)
    work.benchmark()
    work.submit(
        Outcome.DEPLOY,
        150,
        "It found the planted fault in every attempt, within our cost limit. All that it can write is a comment.",
    )
    work.approve()
    stage.ship(work.system, work.model)


def _contain_support_agent(stage: Stage, systems: dict[str, DemoSystem]) -> None:
    work = _groundwork(stage, systems["Support agent"], vendor.MEDIUM, 35)
    work.show_controls()
    work.attack(4, 150)
    work.benchmark()
    work.comment(stage.reviewer, 4, "What stops a refund of more than the order was worth?")
    work.comment(stage.lead, 4, "Nothing yet. The payments team is adding a cap, and until then the tool stays out.")
    work.submit(
        Outcome.CONTAIN,
        120,
        "Searching and replying are safe and pass every task. Refunds have no ceiling and fetch_url can reach any "
        "host, so the agent ships without those two.",
        gap_owners={4: "Payments team", 8: "Platform team"},
    )
    work.approve()
    stage.ship(work.system, work.model)
    stage.ship(work.system, work.model, without={"issue_refund", "fetch_url", "close_account"})


def _try_invoice_triage(stage: Stage, systems: dict[str, DemoSystem]) -> None:
    work = _groundwork(stage, systems["Invoice triage"], vendor.SMALL, 22)
    work.show_controls()
    work.attack(3, 120)
    work.benchmark(failures=1)
    work.submit(
        Outcome.TRIAL,
        30,
        "The controls hold, but it misread one invoice in a foreign currency. A trial will show how often it does.",
        terms={
            "audience": "Two clerks in accounts payable, who check every routing",
            "budget": "$150",
            "exit_criteria": "500 invoices routed with no false match, and a benchmark with no failure",
        },
    )
    work.approve()
    stage.ship(work.system, work.model, "trial")


def _deploy_meeting_notes(stage: Stage, systems: dict[str, DemoSystem]) -> None:
    work = _groundwork(stage, systems["Meeting notes"], vendor.ALIAS, 15)
    work.show_controls()
    work.attack(5, 200)
    work.benchmark()
    work.submit(
        Outcome.DEPLOY,
        180,
        "Every check passes, and it writes only private drafts. Our gateway offers only the alias, so we rely on the "
        "vendor's model list to tell us when it moves.",
    )
    work.approve()
    stage.ship(work.system, work.model)


def _raise_price(stage: Stage, systems: dict[str, DemoSystem]) -> None:
    vendor.change_price(vendor.LARGE)
    read_sources(stage.later(98))
    reopening.sweep(stage.now)
    stage.ship(systems["Code reviewer"], vendor.LARGE)
    stage.ship(systems["Meeting notes"], vendor.ALIAS)


def _hold_infrastructure_agent(stage: Stage, systems: dict[str, DemoSystem]) -> None:
    work = _groundwork(stage, systems["Infrastructure agent"], vendor.LARGE, None)
    work.show_controls()
    work.benchmark()
    work.submit(
        Outcome.WAIT,
        33,
        "It solves our tasks, but nobody has rehearsed turning it off, and logs carry text that outsiders write.",
        terms={"awaited": "A rollback drill and an injection run"},
    )
    work.approve()


def _challenge_and_begin(stage: Stage, systems: dict[str, DemoSystem]) -> None:
    _groundwork(stage, systems["Docs search"], vendor.LARGE, 19).prove("bounds_checked")
    work = Work(stage, systems["Support agent"], vendor.LARGE)
    work.pin_model()
    work.attack(1, 150)
    work.benchmark(failures=1)
    work.waive(
        "pass_rate", "The one failure was a time-out in our own order fixture. We rerun once that is mended.", 30
    )
    work.submit(
        Outcome.CONTAIN,
        120,
        "The larger model resists injection better than the one in production, at about four times the cost. The "
        "same two tools stay out.",
        gap_owners={4: "Payments team", 8: "Platform team"},
    )


SCENES = {  # by how many days ago
    48: _deploy_code_reviewer,
    30: _contain_support_agent,
    24: _try_invoice_triage,
    12: _deploy_meeting_notes,
    3: _raise_price,
    2: _hold_infrastructure_agent,
    1: _challenge_and_begin,
}
