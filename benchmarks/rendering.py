"""How long a typical decision's signed record takes to make: `python -m benchmarks.rendering`."""

import statistics
import time

from benchmarks import world  # isort: skip

from records.pdf import record_data, rendering
from tests import building


def milliseconds(revision):
    time.sleep(0.3)  # the typesetter tidies up between jobs
    start = time.perf_counter()
    rendering.render(record_data.signed(revision))
    return (time.perf_counter() - start) * 1000


def main():
    revision = building.decide(world.new_team(), "contain")
    cold, *warm = (milliseconds(revision) for _ in range(12))
    print(f"Cold: {cold:.0f} ms. Warm: median {statistics.median(warm):.0f} ms, best {min(warm):.0f} ms.")


if __name__ == "__main__":
    main()
