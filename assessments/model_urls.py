"""The routes of the portfolio and of models. A model's id is in the query, since it may hold slashes."""

from django.urls import path

from assessments.views import models, portfolio

urlpatterns = [
    path("portfolio/", portfolio.portfolio, name="portfolio"),
    path("models/", models.models, name="models"),
    path("models/model/", models.model, name="model"),
]
