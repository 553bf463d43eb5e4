from datetime import timedelta

import pytest
from django.core.cache import cache
from django.db import OperationalError, connection
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone

from readygate.ops import heartbeat

HOUR = timedelta(hours=1)
BANNER = "Nothing is watching"


@pytest.fixture
def monitor(monkeypatch):
    """That of a web server which started an hour ago."""
    monkeypatch.setattr(heartbeat, "monitor", heartbeat.HeartbeatMonitor(started_at=timezone.now() - HOUR))
    return heartbeat.monitor


def test_alive_needs_neither_login_nor_database(client):
    assert client.get("/healthz").status_code == 200


def test_ready_only_while_migrated(db, client):
    assert client.get("/readyz").status_code == 200
    MigrationRecorder(connection).record_unapplied("ledger", "0001_initial")
    response = client.get("/readyz")
    assert (response.status_code, response.text) == (503, "The database has migrations pending.\n")


def test_not_ready_without_the_database(db, client):
    def unreachable(*_):
        raise OperationalError

    with connection.execute_wrapper(unreachable):
        response = client.get("/readyz")
    assert (response.status_code, response.text) == (503, "The database cannot be reached.\n")


def test_a_silent_scheduler_fails_the_probe_and_shows_on_pages_until_it_beats(cast, client_of, monitor):
    client = client_of(cast.auditor)
    cache.set(heartbeat.CACHE_KEY, timezone.now() - 2 * HOUR)
    assert "scheduler is silent" in client.get("/readyz").text
    assert client.get("/readyz").status_code == 503
    for page in ("/", "/sources/", "/no-such-page/"):
        assert f"{BANNER}.</b> The scheduler was last heard from 2\xa0hours ago" in client.get(page).text
    heartbeat.beat()
    monitor.queried_at -= heartbeat.QUERY_INTERVAL
    assert client.get("/readyz").status_code == 200
    assert BANNER not in client.get("/").text


def test_a_server_that_has_just_started_raises_no_alarm_but_soon_does(db, monitor):
    cache.set(heartbeat.CACHE_KEY, monitor.started_at - 100 * HOUR)
    assert not monitor.is_silent(monitor.started_at + heartbeat.MAX_SILENCE / 2)
    assert monitor.is_silent(monitor.started_at + heartbeat.MAX_SILENCE)


def test_a_recent_beat_is_remembered_so_that_pages_need_no_query(db, monitor, django_assert_num_queries):
    heartbeat.beat()
    now = timezone.now()
    with django_assert_num_queries(1):
        assert not any(monitor.is_silent(now + timedelta(seconds=second)) for second in range(50))
