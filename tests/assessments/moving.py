"""Systems on the worked cases' model, and a move of them to a newer one, made through its page."""

from datetime import timedelta

from django.utils import timezone
from selectolax.lexbor import LexborHTMLParser

from assessments.models import Assessment
from assessments.services.moves import Move
from tests import building
from tests.assessments.views.pages import files, press
from tests.vendor import MODEL, models, pricing, system_card

NEW = "example-next-2026-10-01"
RETENTION = "Kept for 7 days."


def runs(system, model=NEW, **benchmark):
    """A system's two result files, named after it."""
    ran_at, stem = timezone.now() - timedelta(hours=1), system.lower().replace(" ", "_")
    return {
        f"{stem}.bench.json": building.benchmark_file(ran_at, model, **benchmark),
        f"{stem}.injection.json": building.injection_file(ran_at, model, successes=1),
    }


def challenger(system):
    return building.fresh(Assessment.objects.get(system__name=system, model=NEW))


class Mover:
    """Someone on the move's page."""

    def __init__(self, member, client):
        self.member, self.client = member, client
        self.url = Move(member.team_id, MODEL, NEW).get_absolute_url()

    def page(self):
        return self.client.get(self.url)

    def press(self, selector, page=None, **changes):
        return press(self.client, page or self.page(), selector, **changes)

    def start(self, page=None):
        return self.press("#unstarted", page)

    def pin(self):
        bodies = {"snapshot": models(listed=[NEW]), "pricing": {NEW: pricing()[MODEL]}, "system-card": system_card()}
        self.sources = {
            kind: building.add_upload(
                self.member, kind, f"New {kind}", building.PATHS[kind][1:], building.as_file(body), NEW, timezone.now()
            )
            for kind, body in bodies.items()
        }
        return self.press("#sources", **{kind: source.pk for kind, source in self.sources.items()})

    def answer(self, retention=RETENTION, page=None):
        return self.press("#answers", page, **{"answer-retention": retention})

    def drop(self, bodies):
        return self.client.post(self.url, files(bodies) | {"drop": "yes"}, follow=True)

    def record(self, page, **changes):
        selects = LexborHTMLParser(page.text).css("#matches select:has([selected])")
        chosen = {select.attrs["name"]: select.css_first("[selected]").attrs["value"] for select in selects}
        return self.press("#matches", page, **chosen | changes)

    def set_up(self, *systems):
        """Start every draft, with its sources and answers, and give these systems their runs."""
        self.start()
        self.pin()
        self.answer()
        if systems:
            self.record(self.drop({name: body for system in systems for name, body in runs(system).items()}))

    def submit(self, page=None, **more):
        return self.press("#drafts", page, rationale="The old model retires.", **more)

    def sign(self, password, page=None):
        return self.press("#in-review", page, password=password)
