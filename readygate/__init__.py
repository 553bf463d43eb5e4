"""The Django project: settings, routes, the Celery app, the API, the server's commands and the demo."""
