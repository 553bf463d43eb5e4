from django.urls import path

from evidence import views

urlpatterns = [
    path("", views.library, name="evidence-library"),
    path("add/", views.add, name="evidence-add"),
    path("progress/", views.progress, name="evidence-progress"),
    path("settle/", views.resolve_upload, name="evidence-settle"),
    path("pick/", views.pick, name="evidence-pick"),
    path("<int:pk>/", views.detail, name="evidence"),
    path("<int:pk>/download/", views.download, name="evidence-download"),
    path("formats/", views.formats, name="formats"),
    path("formats/<slug:kind>.schema.json", views.format_schema, name="format-schema"),
    path("formats/<slug:kind>.template.json", views.format_template, name="format-template"),
]
