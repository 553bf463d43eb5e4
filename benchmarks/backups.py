"""How long a backup, a restore and the daily check take: `python -m benchmarks.backups [ASSESSMENTS ...]`."""

import os
import random
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from benchmarks import company, world  # isort: skip

import psutil
from django.conf import settings
from django.db import connection
from django.utils import timezone

from boundary import files
from evidence.models import Evidence
from records import integrity
from records.models import Damage, Inspection
from tests.running import READYGATE, environment

SIZES = (2_000, 20_000)
ASSESSMENTS_A_FILE, FILE_BYTES = 10, 250_000


def add_files(size):
    """Copied assessments share their files, so these stand in for the rest. They do not compress."""
    numbers = range(Evidence.objects.filter(name="run.bin").count(), size // ASSESSMENTS_A_FILE)
    hashes = [files.store([random.Random(number).randbytes(FILE_BYTES)]).sha256 for number in numbers]
    world.copies_of(Evidence.objects.earliest("pk"), [{"name": "run.bin", "sha256": sha256} for sha256 in hashes])


def database_bytes():
    query = {
        "postgresql": "SELECT pg_database_size(current_database())",
        "sqlite": "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size",
    }
    return connection.cursor().execute(query[connection.vendor]).fetchone()[0]


def timed(data, *arguments):
    began, peak = time.perf_counter(), 0
    process = psutil.Popen([READYGATE, *arguments], env=environment(data), stdout=subprocess.DEVNULL)
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        with suppress(psutil.Error):
            peak = max(peak, process.memory_info().rss)
        time.sleep(0.05)
    _, status, usage = ended
    assert status == 0
    wall, cpu = time.perf_counter() - began, usage.ru_utime + usage.ru_stime
    print(f"  {arguments[0]}: {wall:.1f} s ({cpu:.1f} s of CPU), {peak / 1e6:.0f} MB of memory", flush=True)


def time_check():
    Inspection.objects.all().delete()
    turns, cpu = [], time.process_time()
    while integrity.is_due(timezone.now()):
        began = time.perf_counter()
        integrity.run_slice(timezone.now)
        turns.append(time.perf_counter() - began)
    assert not Damage.objects.exists()
    cpu = time.process_time() - cpu
    print(f"  daily check: {sum(turns):.1f} s ({cpu:.1f} s of CPU) in {len(turns)} turns, at most {max(turns):.1f} s")


def main(sizes):
    if not world.is_founded():
        company.found()
    for size in sizes:
        company.grow_to(size)
        add_files(size)
        stored = size // ASSESSMENTS_A_FILE * FILE_BYTES
        print(f"{size:,} assessments: {database_bytes() / 1e6:,.0f} MB of database, {stored / 1e6:,.0f} MB of files")
        with tempfile.TemporaryDirectory() as scratch:
            timed(settings.DATA_DIR, "backup", Path(scratch, "backup"))
            timed(Path(scratch, "restored"), "restore", Path(scratch, "backup"))
        time_check()


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or SIZES)
