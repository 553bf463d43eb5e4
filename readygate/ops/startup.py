"""Getting Django going for a command, with an operator's mistakes as one-line errors."""

from importlib import import_module

import click


def load_django() -> None:
    """Read the settings, so the environment must be final by now."""
    import django
    from django.core.exceptions import ImproperlyConfigured

    from readygate.ops.data_folder import DataFolderError

    import_module("readygate.celery")
    try:
        django.setup()
    except (ImproperlyConfigured, DataFolderError) as error:
        raise click.ClickException(str(error)) from error
