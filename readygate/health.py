"""Probes for a load balancer or a service manager. They need no login and reveal nothing of any team."""

from django.contrib.auth.decorators import login_not_required
from django.db import DatabaseError, connection
from django.db.migrations.executor import MigrationExecutor
from django.http import HttpRequest, HttpResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe


def _say(text: str, status: int = 200) -> HttpResponse:
    return HttpResponse(f"{text}\n", status=status, content_type="text/plain")


@login_not_required
@never_cache
@require_safe
def alive(request: HttpRequest) -> HttpResponse:
    return _say("ok")


@login_not_required
@never_cache
@require_safe
def ready(request: HttpRequest) -> HttpResponse:
    try:
        migrations = MigrationExecutor(connection)
    except DatabaseError:
        return _say("The database cannot be reached.", 503)
    if migrations.migration_plan(migrations.loader.graph.leaf_nodes()):
        return _say("The database has migrations pending.", 503)
    return _say("ok")
