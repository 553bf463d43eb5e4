from allauth.account import views as allauth
from django.urls import path

urlpatterns = [path("login/", allauth.login, name="account_login")]
