"""Doing several things at once, each on its own connection to the database."""

import time
from concurrent.futures import ThreadPoolExecutor
from random import Random
from threading import Barrier

from django.db import connection

from fieldkit.errors import UserError

HESITATION_SECONDS = 0.02


def together(*jobs):
    """Start the jobs at the same moment, and return what each returned."""
    barrier = Barrier(len(jobs))

    def run(job):
        try:
            barrier.wait()
            return job()
        finally:
            connection.close()

    with ThreadPoolExecutor(len(jobs)) as pool:
        return list(pool.map(run, jobs))


def race(seed, *changes):
    """Run the changes `together`, each hesitating at random: before it starts, and before some of its statements.

    Returns what each returned, or its refusal.
    """

    def hesitant(change, chance):
        def hesitate(execute, *statement):
            if chance.random() < 0.2:
                time.sleep(chance.uniform(0, HESITATION_SECONDS))
            return execute(*statement)

        def run():
            time.sleep(chance.uniform(0, 3 * HESITATION_SECONDS))
            try:
                with connection.execute_wrapper(hesitate):
                    return change()
            except UserError as refusal:
                return refusal

        return run

    return together(*(hesitant(change, Random(f"{seed} {n}")) for n, change in enumerate(changes)))
