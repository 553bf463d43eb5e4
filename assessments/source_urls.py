"""The routes under /sources/ that show decisions, which the `watches` app cannot import."""

from django.urls import path

from assessments.views import batches, sources

urlpatterns = [
    path("<int:pk>/", sources.source, name="source"),
    path("<int:pk>/edit/", sources.edit_source, name="source-edit"),
    path("<int:pk>/reopened/", batches.batch, name="source-clear"),
]
