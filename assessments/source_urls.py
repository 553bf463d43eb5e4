"""The routes under /sources/ whose pages also show decisions, of which the watcher knows nothing."""

from django.urls import path

from assessments.views import sources

urlpatterns = [
    path("<int:pk>/", sources.source, name="source"),
    path("<int:pk>/edit/", sources.edit_source, name="source-edit"),
    path("<int:pk>/reopened/", sources.clearing, name="source-clear"),
]
