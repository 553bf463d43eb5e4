"""Loading Django for a command."""

from importlib import import_module

from fieldkit.errors import UserError


def load_django() -> None:
    """Set up Django and Celery. It reads the settings, so later changes to the environment have no effect."""
    import django
    from django.core.exceptions import ImproperlyConfigured

    import_module("readygate.celery")
    try:
        django.setup()
    except ImproperlyConfigured as error:
        raise UserError(str(error)) from error
