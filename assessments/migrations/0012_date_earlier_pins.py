"""Note when retirement began to count for the pins that exist, so that no timeline shuts a gate before it was shut."""

from typing import Any

from django.db import migrations
from django.utils import timezone


def date_pins(apps: Any, schema_editor: Any) -> None:
    pins = apps.get_model("assessments", "PinnedSource").objects.using(schema_editor.connection.alias)
    pins.filter(key="snapshot").update(upgraded_at=timezone.now())


class Migration(migrations.Migration):
    dependencies = [("assessments", "0011_retirements")]

    operations = [migrations.RunPython(date_pins, migrations.RunPython.noop)]
