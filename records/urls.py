from django.urls import path

from records.views import records

urlpatterns = [
    path("assessments/<int:pk>/revisions/<int:number>/record.pdf", records.record, name="record"),
    path("assessments/<int:pk>/revisions/<int:number>/record.sigstore.json", records.bundle, name="record-bundle"),
    path("signing-key.pem", records.signing_key, name="signing-key"),
    path("assessments/<int:pk>/preview.pdf", records.preview, name="record-preview"),
]
