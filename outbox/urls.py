from django.urls import path

from outbox import views

app_name = "outbox"
urlpatterns = [
    path("", views.notice_settings, name="settings"),
    path("retry/", views.retry, name="retry"),
    path("channels/", views.add_channel, name="add_channel"),
    path("channels/<int:pk>/test/", views.try_channel, name="try_channel"),
    path("channels/<int:pk>/remove/", views.remove_channel, name="remove_channel"),
]
