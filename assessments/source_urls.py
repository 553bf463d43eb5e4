"""The routes under /sources/ whose pages also show decisions, of which the watcher knows nothing."""

from django.urls import path

from assessments.views import reliance

urlpatterns = [
    path("<int:pk>/", reliance.source, name="source"),
    path("<int:pk>/edit/", reliance.edit_source, name="source-edit"),
    path("<int:pk>/reopened/", reliance.clearing, name="source-clear"),
]
