"""Add the table of known tools, and fill it from the tools that revisions have confirmed."""

import hashlib
import json
from typing import Any

import django.db.models.deletion
from django.db import migrations, models

REMEMBERED = ("access", "effects", "sandboxed", "bounds", "worst_call", "identity", "privilege", "hosts")


def remember_confirmed_tools(apps: Any, schema_editor: Any) -> None:
    """Where several revisions confirm one definition, that of the assessment last worked on counts."""
    known_tool = apps.get_model("assessments", "KnownTool")
    revisions = apps.get_model("assessments", "Revision").objects.order_by("assessment__updated_at", "pk")
    rows = {}
    for team, system, text in revisions.values_list("team", "assessment__system__name", "content_json").iterator(20):
        for tool in json.loads(text).get("tools", []):
            if tool.get("confirmed"):
                definition = tool["definition"]
                seen = [definition.get(field, "") for field in ("name", "description", "schema_text")]
                fingerprint = hashlib.sha256(json.dumps(seen).encode()).hexdigest()
                rows[team, fingerprint] = known_tool(
                    team_id=team,
                    fingerprint=fingerprint,
                    server=definition.get("server", ""),
                    confirmed_in=system,
                    values={field: tool[field] for field in REMEMBERED if field in tool},
                )
    known_tool.objects.bulk_create(rows.values(), batch_size=500)


class Migration(migrations.Migration):
    dependencies = [
        ("assessments", "0007_builds"),
        ("teams", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="KnownTool",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("fingerprint", models.CharField(max_length=64)),
                ("server", models.TextField(blank=True)),
                ("confirmed_in", models.TextField()),
                ("values", models.JSONField()),
                (
                    "team",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="teams.team"
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("team", "fingerprint"), name="each_known_tool_once")],
            },
        ),
        migrations.RunPython(remember_confirmed_tools, migrations.RunPython.noop),
    ]
