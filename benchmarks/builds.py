"""What admitted builds cost, from one up to 1,000 beside 10,000 results: `python -m benchmarks.builds`."""

import itertools
import time
from datetime import timedelta

from benchmarks import pages, world  # isort: skip
from benchmarks.visitor import Visitor  # isort: skip

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.utils import timezone

from assessments.models import CoveredBuild, Result
from assessments.services import revisions
from fieldkit.builds import prompt_hash
from tests import building
from tests.assessments import pushing
from tests.vendor import MODEL

SIZES = ((1, 10), (30, 300), (1_000, 10_000))  # admitted builds, and results; 30 fill every page


def prompts(edit):
    return {"prompts/worker.md": f"You help with orders. Edit {edit}.\n"}


def main():
    settings.ALLOWED_HOSTS.append("testserver")
    cast, application, edits = world.new_team(), get_wsgi_application(), itertools.count(1)
    assessment = building.decide(cast, prompts=prompts(0), routine=True).assessment
    lead, first_start = Visitor("lead@example.com"), timezone.now() - timedelta(hours=2)

    def admit():
        edit = next(edits)
        start = first_start + timedelta(seconds=edit)
        runs = [building.benchmark_file(start), building.injection_file(start)]
        began = time.process_time()
        assert pushing.push_one(cast, prompts(edit), runs, timezone.now()).status == "admitted"
        return time.process_time() - began

    def ask(edit):
        hashes = {path: prompt_hash(text) for path, text in prompts(edit).items()}
        question = {"system": assessment.system.slug, "model": MODEL, "tools": building.tools_file(), "prompts": hashes}
        return lambda: lead.request("/api/v1/gate", question)

    cases = {
        "the gate, signed build": ask(0),
        "the gate, admitted build": ask(1),
        "the assessment": lambda: lead.request(assessment.get_absolute_url()),
        "its builds": lambda: lead.request(f"{assessment.get_absolute_url()}revisions/1/builds/"),
        "API: list builds": lambda: lead.request(f"/api/v1/assessments/{assessment.pk}/builds"),
    }
    for builds, results in SIZES:
        seconds = [admit() for _ in range(builds - CoveredBuild.objects.count())]
        nightly = Result.objects.latest("pk")
        copies = [
            {"fingerprint": f"{results}-{n}", "counts_from": nightly.counts_from - timedelta(hours=n + 1)}
            for n in range(results - Result.objects.count())
        ]
        world.copies_of(nightly, copies)
        print(f"\n{f'{builds:,} builds, {results:,} results':<30}{'CPU ms':>7}{'queries':>9}")
        for name, make in cases.items():
            cpu, _, _, queries = pages.measure(application, make)
            print(f"{name:<28}{cpu:9.1f}{queries:>9}")
        print(f"{'admit one, the service':<28}{min(admit(), *seconds[-3:]) * 1000:9.1f}")

    revisions.start_revision(cast.lead, assessment.pk, timezone.now())
    began = time.process_time()
    building.sign(cast.reviewer, building.submit(cast.lead, assessment, routine=True), keep_builds=True)
    print(f"\nSubmitting and signing, with every build kept: {time.process_time() - began:.1f} s")


if __name__ == "__main__":
    main()
