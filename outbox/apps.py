from importlib import import_module

from django.apps import AppConfig


class OutboxConfig(AppConfig):
    name = "outbox"

    def ready(self) -> None:
        for module in ("outbox.announcements", "outbox.settling"):
            import_module(module)  # registers its signal receiver
