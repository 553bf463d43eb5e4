from django.urls import path

from records.views import audit

urlpatterns = [
    path("audit/", audit.audit, name="audit"),
    path("audit/gate/", audit.gate_log, name="gate-log"),
    path("assessments/<int:pk>/revisions/<int:number>/pack/", audit.decision_pack, name="pack"),
]
