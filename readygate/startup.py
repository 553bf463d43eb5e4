"""Getting Django going for a command, with an operator's mistakes as one-line errors."""

from importlib import import_module

import click


def load_django() -> None:
    """Read the settings, so the environment must be final by now."""
    import django
    from django.core.exceptions import ImproperlyConfigured

    import_module("readygate.celery")
    try:
        django.setup()
    except ImproperlyConfigured as error:
        raise click.ClickException(str(error)) from error
    except OSError as error:
        raise unusable_folder(error) from error


def unusable_folder(error: OSError) -> click.ClickException:
    return click.ClickException(
        f"Cannot use {error.filename or 'the data folder'}: {error.strerror}. "
        "Set READYGATE_DATA to a folder that you can write to."
    )
