from django.urls import include, path

import readygate.celery  # noqa: F401  (views queue tasks, so the Celery app must be loaded)
from readygate.ops import health, metrics
from records.views import ledger

handler500 = "readygate.errors.server_error"
urlpatterns = [
    path("healthz", health.check_alive, name="healthz"),
    path("readyz", health.check_ready, name="readyz"),
    path("metrics", metrics.scrape, name="metrics"),
    path("api/v1/", include("readygate.api.urls")),
    path("ledger/", ledger.ledger, name="ledger"),
    path("", include("teams.urls")),
    path("inbox/settings/", include("outbox.urls")),
    path("evidence/", include("evidence.urls")),
    path("sources/", include("assessments.source_urls")),
    path("sources/", include("watches.urls")),
    path("demo/", include("readygate.demo.urls")),
    path("", include("assessments.urls")),
    path("", include("assessments.model_urls")),
    path("", include("records.urls")),
]
