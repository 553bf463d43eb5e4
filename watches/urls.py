from django.urls import path

from watches import views

urlpatterns = [
    path("", views.source_list, name="sources"),
    path("new/", views.new_source, name="source-new"),
    path("<int:pk>/check/", views.check_now, name="source-check"),
    path("<int:pk>/progress/", views.check_progress, name="source-progress"),
    path("<int:pk>/upload/", views.upload, name="source-upload"),
    path("<int:pk>/key/", views.change_key, name="source-key"),
    path("<int:pk>/accept/", views.accept, name="source-accept"),
    path("<int:pk>/came-back/", views.outage_copy, name="source-came-back"),
    path("copies/<int:pk>/", views.copy, name="source-copy"),
]
