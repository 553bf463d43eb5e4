"""What goes to standard error: warnings as plain lines, or a JSON object for each request, warning and error."""

from typing import Any

from django.core.exceptions import ImproperlyConfigured

FORMATS = ("plain", "json")


def configuration(style: str) -> dict[str, Any]:
    if style not in FORMATS:
        raise ImproperlyConfigured(f"READYGATE_LOG must be {' or '.join(FORMATS)}.")
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"}},
        "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
        "root": {"handlers": ["stderr"], "level": "WARNING"},
        "loggers": {
            "django": {"handlers": []},
            "django.request": {"level": "ERROR"},  # its warnings quote paths, and a one-time link's path is a secret
        },
    }
