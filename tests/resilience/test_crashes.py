"""People write and sign, and a vendor changes its prices, while processes are killed and Redis loses its queue.

    RESILIENCE_KILLS=50 pytest tests/resilience/test_crashes.py -rP --show-capture=log

RESILIENCE_SEED picks the blows and their moments. Where exactly each lands also depends on the machine.
"""

import hashlib
import json
import logging
import os
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta
from functools import partial
from http.cookies import SimpleCookie
from itertools import count
from random import Random

import httpx2
import pytest
from django.contrib.messages.storage.cookie import CookieStorage
from django.db.models import F
from django.http import HttpRequest
from django.utils import timezone
from selectolax.lexbor import LexborHTMLParser

from assessments.models import Revision
from assessments.services import pins
from assessments.services.conflicts import etag
from assessments.services.submissions import content_etag
from evidence import disk_space
from evidence.models import PendingUpload
from evidence.pending_uploads import LARGE_BYTES, QUICK_TRIES, RETRY_AFTER, SLOW_RETRY_AFTER
from fieldkit.verify.records import read_record
from ledger.models import Entry
from outbox import channels
from outbox.models import Message
from records.models import Record
from teams.models import CacheEntry, Role
from tests.assessments.story import states
from tests.building import fresh, junit, pin, situation, start
from tests.conftest import PASSWORD
from tests.resilience.installation import installed
from tests.resilience.racing import together
from tests.running import eventually
from tests.vendor import pricing
from watches.models import Source

pytestmark = pytest.mark.slow

KILLS = int(os.environ.get("RESILIENCE_KILLS", 2))
SEED = int(os.environ.get("RESILIENCE_SEED", 1))
DECISIONS = 3
SOON_ENOUGH = timedelta(minutes=5)  # for work that a killed worker had claimed to be taken up again
STALL_SECONDS = 20
MAX_AIM_SECONDS = 6

logger = logging.getLogger(__name__)


def unless_cut_off(request, *arguments, **options):
    """The response, which must be no error, or None if the server died first."""
    try:
        response = request(*arguments, **options)
    except httpx2.TransportError:
        return None
    assert not response.is_error, response.text
    return response


class Company:
    """Does its work, and remembers what the server acknowledged. Work that was cut off may or may not have happened."""

    def __init__(self, site):
        lead = site.lead.member
        self.site, self.lead, self.numbers, self.rounds = site, site.lead, count(100), count()
        self.notes = start(lead, system="Notes")
        self.source = pin(lead, self.notes, "pricing", vendor=site.vendor)
        self.assessments = [start(lead, system=f"Agent {n}") for n in range(DECISIONS)]
        for assessment in self.assessments:
            pins.pin_source(lead, assessment.pk, self.source, timezone.now())
        # Each has a reviewer of its own, since a signature that is cut off counts as a wrong password.
        self.reviewers = {
            assessment: site.person(f"Reviewer {assessment.pk}", Role.REVIEWER) for assessment in self.assessments
        }
        hook = site.vendor.serve("/hook", "ok")
        channels.add(site.person("Admin", Role.ADMIN).member, "webhook", "Hook", hook, timezone.now())
        self.answers, self.uploads, self.signatures, self.cut_off = [""], set(), set(), 0

    def write(self):
        for _ in range(10):
            text, path = f"Kept for {next(self.numbers)} days.", f"assessments/{self.notes.pk}/answers/retention"
            # It names the last acknowledged text, so losing that would be a conflict. A repeat changes nothing.
            while not unless_cut_off(self.lead.api, "PUT", path, json={"value": text, "seen": etag(self.answers[-1])}):
                self.cut_off += 1
            self.answers.append(text)

    def upload(self):
        for padding in (0, LARGE_BYTES):
            body = junit(f"test_{next(self.numbers)}").encode() + b"\n" * padding
            path = f"assessments/{self.notes.pk}/evidence/closed_set"
            if unless_cut_off(self.lead.api, "POST", path, files={"file": ("tests.xml", body)}):
                self.uploads.add(sha256_of(body))
            else:
                self.cut_off += 1

    def decide(self, assessment):
        """Submit the draft, if there is one, and sign it. A change of price may send it back at any point."""
        if fresh(assessment).working_state == "draft":
            current = situation(assessment)
            terms = {"rationale": "Not yet.", "awaited": "A drill", "revisit_date": current.today + timedelta(30)}
            form = {"outcome": "wait", "seen": content_etag(current), **terms}
            if sent := unless_cut_off(self.lead.page, "POST", f"{assessment.get_absolute_url()}submit/", data=form):
                self.note_refusal(sent)
            else:
                self.cut_off += 1
        revision = fresh(assessment).working
        if revision and revision.state == "in_review":
            form, path = {"sha256": revision.sha256, "password": PASSWORD}, revision.get_absolute_url()
            try:
                signed = self.reviewers[assessment].page("POST", path, data=form)
            except httpx2.TransportError:
                self.cut_off += 1
                return
            assert signed.status_code in (302, 400)
            self.note_refusal(signed)
            if "Signed." in messages_in(signed):
                self.signatures.add(revision.sha256)

    def note_refusal(self, response):
        """pytest shows the log beside a failure."""
        if alert := LexborHTMLParser(response.text).css_first("[data-focus]"):
            logger.warning("Refused: %s", " ".join(alert.text().split()))

    def change_price(self):
        self.price = next(self.numbers)
        self.site.vendor.serve("/pricing.json", pricing(output=self.price))
        while not unless_cut_off(self.lead.page, "POST", f"/sources/{self.source.pk}/check/"):
            self.cut_off += 1

    def has_seen_the_price(self):
        return Source.objects.get().current.raw_sha256 == sha256_of(json.dumps(pricing(output=self.price)).encode())

    def jobs(self):
        """Prices change in every other round, or few reviews would ever finish."""
        vendor = [self.change_price] if next(self.rounds) % 2 else []
        return [
            self.write,
            self.upload,
            *vendor,
            *(partial(self.decide, assessment) for assessment in self.assessments),
        ]


def sha256_of(content):
    return hashlib.sha256(content).hexdigest()


def messages_in(response):
    """What the next page will tell the person."""
    cookie = SimpleCookie("; ".join(response.headers.get_list("Set-Cookie"))).get("messages")
    request = HttpRequest()
    request.COOKIES = {"messages": cookie.value} if cookie else {}
    return [message.message for message in CookieStorage(request)]


def claims():
    """What workers have in hand, with the column that says for how long."""
    return {
        "source": (Source.objects.exclude(queued_at=None), "queued_at"),
        "record": (Record.objects.filter(sha256=""), "retry_at"),
        "upload": (PendingUpload.objects.filter(state="reading").exclude(worked_at=None), "worked_at"),
        "message": (Message.objects.exclude(claimed_until=None), "claimed_until"),
    }


def skip_ahead():
    """Make every claim as old as it would be after `SOON_ENOUGH`, to spare the test the wait."""
    for rows, column in claims().values():
        rows.update(**{column: F(column) - SOON_ENOUGH})


def once_recovered(condition, what="the condition"):
    """Like `eventually`. A process can drop a message even after Redis is back, so a long wait skips ahead again."""
    skip_at = time.monotonic() + STALL_SECONDS

    def check():
        nonlocal skip_at
        if time.monotonic() > skip_at:
            skip_ahead()
            skip_at = time.monotonic() + STALL_SECONDS
        return condition()

    return eventually(check, what)


def aim(chance, blow):
    """Return at a random moment: amid the requests, or just as a worker has taken something on."""
    if blow == "kill_workers":
        rows, _ = claims()[chance.choice(["source", "record", "upload"])]
        give_up_at = time.monotonic() + MAX_AIM_SECONDS
        eventually(lambda: rows.exists() or time.monotonic() > give_up_at)
    else:
        enough = Entry.objects.count() + chance.randrange(10)
        eventually(lambda: Entry.objects.count() >= enough, "some writes")
    time.sleep(chance.uniform(0, 0.2))


def blows(chance, site):
    """Kills of web and workers in equal numbers, and one blow to Redis, if there is one, for every five."""
    kills = ["kill_web", "kill_workers"] * KILLS
    to_redis = ["flush_redis", "restart_redis"] * -(-KILLS // 10) if site.redis else []
    return chance.sample(chosen := kills[:KILLS] + to_redis, len(chosen))


@pytest.fixture
def site(tmp_path_factory, django_db_blocker):
    with installed(*map(tmp_path_factory.mktemp, ("data", "scratch")), django_db_blocker) as site:
        yield site


def test_nothing_acknowledged_is_lost_and_all_that_is_due_happens_once(site):
    chance, company, tally = Random(SEED), Company(site), Counter()
    with ThreadPoolExecutor(1) as pool:
        for blow in blows(chance, site):
            work = pool.submit(together, *company.jobs())
            aim(chance, blow)
            tally.update([blow, *(f"{blow}, {name} in hand" for name, (rows, _) in claims().items() if rows.exists())])
            getattr(site, blow)()
            skip_ahead()
            work.result()
    skip_ahead()  # for a message that the last blow lost

    # A record or an upload whose worker died several times running waits longer, in case it was the cause.
    put_off = PendingUpload.objects.filter(
        state="reading", tries__gte=QUICK_TRIES, worked_at__lt=timezone.now() - RETRY_AFTER
    )
    tally["uploads put off"] = put_off.update(worked_at=F("worked_at") - SLOW_RETRY_AFTER)
    tally["records put off"] = Record.objects.filter(sha256="", attempts__gte=4).update(retry_at=timezone.now())
    CacheEntry.objects.filter(cache_key__contains="confirm_identity").delete()  # as five minutes would
    # Every draft is now signed, and the price changes a last time.
    once_recovered(company.has_seen_the_price, "the price")
    for assessment in company.assessments:
        once_recovered(
            lambda assessment=assessment: company.decide(assessment) or states(assessment)[-1] == "in_force",
            "a decision",
        )
    company.change_price()
    once_recovered(lambda: not Revision.objects.filter(state="in_force").exists(), "the decisions to re-open")
    signed = Revision.objects.exclude(signed_at=None)
    once_recovered(lambda: not signed.exclude(record__stored_at__isnull=False).exists(), "every record")
    once_recovered(lambda: not PendingUpload.objects.exists(), "every upload")

    content = fresh(company.notes).working.content
    assert content.answer("retention") == company.answers[-1]
    assert Entry.objects.filter(action="answer.saved").count() == len(company.answers) - 1
    attached = Counter(attachment.sha256 for attachment in content.attachments)
    assert (company.uploads - {*attached}, {*attached.values()}) == (set(), {1})
    assert company.signatures
    assert company.signatures <= {revision.sha256 for revision in signed}

    for assessment in company.assessments:
        *earlier, last, draft = states(assessment)
        assert ({*earlier} - {"superseded"}, last, draft) == (set(), "reopened", "draft")
    each_once = Counter((revision.assessment.subject, revision.number) for revision in signed)
    for action in ("decision.in_force", "decision.reopened", "record.stored"):
        assert (
            Counter((entry.subject, entry.data["revision"]) for entry in Entry.objects.filter(action=action))
            == each_once
        )

    keys = site.lead.page("GET", "/signing-key.pem").content
    for revision in signed:
        pdf = site.lead.page("GET", f"{revision.get_absolute_url()}record.pdf").content
        assert read_record(pdf, keys).subject[0].digest.sha256 == revision.sha256

    tally["files left by a kill"] = len(site.leftovers())
    for path in site.leftovers():
        with suppress(FileNotFoundError):
            os.utime(path, (0, time.time() - disk_space.ABANDONED_SECONDS))
    Message.objects.update(due_at=timezone.now())  # some wait for a quiet moment
    once_recovered(lambda: not site.leftovers(), "the leftovers to be cleared")
    once_recovered(lambda: not Message.objects.exists(), "the outbox to empty")
    site.assert_sound()
    assert "deadlock" not in site.output
    tally.update(answers=len(company.answers) - 1, uploads=len(company.uploads), decisions=len(signed))
    logger.warning("Seed %s, %s requests cut off: %s", SEED, company.cut_off, dict(sorted(tally.items())))
