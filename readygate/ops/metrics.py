"""Prometheus metrics, for whoever holds the operator's token. They name no team, person, system or address."""

import os
from collections.abc import Iterator
from datetime import timedelta

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.db.models import Count, Q
from django.http import Http404, HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.crypto import constant_time_compare
from django.views.decorators.http import require_safe
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, Histogram, generate_latest, multiprocess
from prometheus_client.core import GaugeMetricFamily as Gauge

from assessments.models import Revision, State
from evidence.models import PendingUpload
from outbox.models import Message
from readygate.ops import heartbeat
from readygate.ops.health import text_response
from records.models import Damage
from watches.models import Source

BUCKETS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)
OVERDUE = timedelta(minutes=10)
LABELS = ("method", "route", "status")
REQUEST_SECONDS = Histogram("readygate_request_seconds", "Time to answer a request.", LABELS, buckets=BUCKETS)


class DatabaseCollector:
    """Gauges that are read from the database, so every web server reports the same values."""

    def collect(self) -> Iterator[Gauge]:
        beat = heartbeat.last_beat()
        yield Gauge("readygate_heartbeat_timestamp_seconds", "The last beat, or 0.", beat.timestamp() if beat else 0)

        revisions = Gauge("readygate_revisions", "Revisions, by state.", labels=["state"])
        counts = dict(Revision.objects.values_list("state").annotate(Count("pk")))
        for state in State.values:
            revisions.add_metric([state], counts.get(state, 0))
        yield revisions

        watched = Source.objects.filter(retired=False).exclude(url="")
        unrendered = Revision.objects.filter(Q(record=None) | Q(record__sha256=""), signed_at__isnull=False)
        unread = PendingUpload.objects.filter(state=PendingUpload.State.READING)
        for name, meaning, rows in (
            ("sources_watched", "Sources that are fetched.", watched),
            ("sources_unreadable", "Sources in an outage.", watched.exclude(outage_since=None)),
            ("sources_overdue", "Checks ten minutes late.", watched.filter(due_at__lt=timezone.now() - OVERDUE)),
            ("records_pending", "Signed decisions with no PDF yet.", unrendered),
            ("uploads_waiting", "Files that wait for a worker.", unread),
            ("messages_failing", "Messages whose last attempt failed.", Message.objects.exclude(failed_at=None)),
            ("damage_found", "Faults found in ledgers and stored files.", Damage.objects.all()),
        ):
            yield Gauge(f"readygate_{name}", meaning, rows.count())


@login_not_required
@require_safe
def scrape(request: HttpRequest) -> HttpResponse:
    if not settings.METRICS_TOKEN:
        raise Http404
    if not constant_time_compare(request.headers.get("Authorization", ""), f"Bearer {settings.METRICS_TOKEN}"):
        response = text_response("Send READYGATE_METRICS_TOKEN as a bearer token.", 401)
        response["WWW-Authenticate"] = "Bearer"
        return response
    registry = CollectorRegistry()
    registry.register(DatabaseCollector())
    if "PROMETHEUS_MULTIPROC_DIR" in os.environ:  # as `readygate web` sets it
        multiprocess.MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    else:
        registry.register(REQUEST_SECONDS)
    return HttpResponse(generate_latest(registry), content_type=CONTENT_TYPE_PLAIN_0_0_4)
