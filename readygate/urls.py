from django.urls import include, path

urlpatterns = [
    path("", include("teams.urls")),
    path("evidence/", include("evidence.urls")),
    path("sources/", include("watches.urls")),
    path("", include("assessments.urls")),
    path("", include("records.urls")),
]
