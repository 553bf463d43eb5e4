"""How long one price change takes to re-open 1,000 decisions: `python -m benchmarks.reopening`."""

import time

from benchmarks import world  # isort: skip

from django.utils import timezone

from assessments.models import Assessment, State
from assessments.services import reopening
from tests import building
from tests.vendor import pricing
from watches import sources

DECISIONS = 1000


def main():
    cast = world.new_team()
    decision = building.decide(cast)
    world.multiply(decision.assessment, DECISIONS - 1)
    reopening.sweep(timezone.now())
    source = cast.team.sources.get(kind="pricing")

    wall, cpu = time.perf_counter(), time.process_time()
    sources.upload_version(cast.lead, source, "pricing.json", building.as_file(pricing(output=60)), timezone.now())
    reopening.sweep(timezone.now())
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu

    reopened = Assessment.objects.filter(decision_state=State.REOPENED, working_state=State.DRAFT).count()
    print(f"{reopened:,} of {DECISIONS:,} decisions re-opened in {wall:.1f} s ({cpu:.1f} s of CPU)")


if __name__ == "__main__":
    main()
