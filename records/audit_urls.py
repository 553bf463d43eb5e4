from django.urls import path

from records import audit_pages

urlpatterns = [
    path("audit/", audit_pages.audit, name="audit"),
    path("audit/gate/", audit_pages.gate_log, name="gate-log"),
    path("assessments/<int:pk>/revisions/<int:number>/pack/", audit_pages.decision_pack, name="pack"),
]
