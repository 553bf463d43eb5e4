from django.urls import path

from readygate.demo import views

urlpatterns = [
    path("sign-in/", views.sign_in, name="demo-sign-in"),
    path("vendor/", views.edit_vendor, name="demo-vendor"),
    path("outcome/", views.outcome, name="demo-outcome"),
    path("prompt-edit/", views.prompt_edit, name="demo-prompt-edit"),
]
