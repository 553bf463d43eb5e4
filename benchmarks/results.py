"""What a system's results cost, with few and with 10,000: `python -m benchmarks.results`."""

import itertools
import json
from datetime import timedelta

from benchmarks import pages, world  # isort: skip
from benchmarks.visitor import Visitor  # isort: skip

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.urls import reverse
from django.utils import timezone

from assessments.models import Result
from assessments.services import revisions
from tests import building
from tests.vendor import MODEL

SIZES = (10, 10_000)


def main():
    settings.ALLOWED_HOSTS.append("testserver")
    cast, application, now = world.new_team(), get_wsgi_application(), timezone.now()
    assessment = building.decide(cast).assessment
    revisions.start_revision(cast.lead, assessment.pk, now)
    lead, seconds = Visitor("lead@example.com"), itertools.count(1)
    api = f"/api/v1/assessments/{assessment.pk}"

    def send(page):
        body = building.injection_file(now - timedelta(hours=2) + timedelta(seconds=next(seconds)))
        return lead.upload(page, "injection.json", json.dumps(body))

    question = {"system": assessment.system.slug, "model": MODEL, "tools": building.tools_file()}
    cases = {
        "the gate": lambda: lead.request("/api/v1/gate", question),
        "the assessment": lambda: lead.request(assessment.get_absolute_url()),
        "the Results page": lambda: lead.request(reverse("results", args=[assessment.pk])),
        "check and submit": lambda: lead.request(reverse("submit", args=[assessment.pk])),
        "API: list results": lambda: lead.request(f"{api}/results"),
        "record one, page": lambda: send(reverse("results", args=[assessment.pk])),
        "record one, API": lambda: send(f"{api}/evidence/injection"),
    }
    signed = Result.objects.get(kind="injection")
    for size in SIZES:
        earlier = [
            {"fingerprint": f"{size}-{n}", "counts_from": signed.counts_from - timedelta(hours=n + 1)}
            for n in range(size - Result.objects.count())
        ]
        assessment.revisions.get(number=1).known_results.add(*world.copies_of(signed, earlier))
        print(f"\n{size:,} results, all signed for{'CPU ms':>12}{'queries':>9}")
        for name, make in cases.items():
            cpu, _, _, queries = pages.measure(application, make)
            print(f"{name:<28}{cpu:9.1f}{queries:>9}")


if __name__ == "__main__":
    main()
