"""An audit pack of many decisions: `python -m benchmarks.exporting`."""

import time

from benchmarks import world  # isort: skip

from django.utils import timezone

from records.packs import export
from records.pdf import store
from tests import building

SIZES = (100, 1_000, export.MAX_DECISIONS)


def main():
    cast, today, present = world.new_team(), timezone.now().date(), 1
    decision = building.decide(cast)
    store.store_record(decision.pk, timezone.now())
    for size in SIZES:
        present += len(world.multiply(decision.assessment, size - present))
        start = time.perf_counter()
        pack = export.export_pack(cast.auditor, export.of_dates(cast.team.pk, today, today), timezone.now())
        checked = time.perf_counter() - start
        megabytes = sum(map(len, pack)) / 1e6
        elapsed = time.perf_counter() - start
        print(f"{size:,} decisions: first byte after {checked:.1f} s, all {megabytes:.0f} MB after {elapsed:.1f} s.")


if __name__ == "__main__":
    main()
