from tests.fieldkit.bench.workshop import bench, gateway  # noqa: F401
