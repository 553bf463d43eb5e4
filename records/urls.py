from django.urls import path

from records import views

urlpatterns = [
    path("assessments/<int:pk>/revisions/<int:number>/record.pdf", views.record, name="record"),
    path("assessments/<int:pk>/revisions/<int:number>/record.sigstore.json", views.bundle, name="record-bundle"),
    path("signing-key.pem", views.signing_key, name="signing-key"),
    path("assessments/<int:pk>/preview.pdf", views.preview, name="record-preview"),
]
