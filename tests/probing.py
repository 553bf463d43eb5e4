"""Asking a running server what an operator would."""

import httpx2
from prometheus_client.parser import text_string_to_metric_families

TOKEN = "made-up-for-a-test-" * 2
METRICS = {"READYGATE_METRICS_TOKEN": TOKEN}
BEARER = {"Authorization": f"Bearer {TOKEN}"}


def get(url, **options):
    return httpx2.get(url, trust_env=False, timeout=60, **options)


def total(text, name, **labels):
    samples = (sample for family in text_string_to_metric_families(text) for sample in family.samples)
    return sum(
        sample.value
        for sample in samples
        if sample.name == f"readygate_{name}" and labels.items() <= sample.labels.items()
    )


def metric(url, name, **labels):
    """Of a server that was started with `METRICS` in its environment."""
    return total(get(f"{url}/metrics", headers=BEARER).text, name, **labels)


def last_beat(url):
    return metric(url, "heartbeat_timestamp_seconds")
