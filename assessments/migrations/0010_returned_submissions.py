"""Keep each submission that returns to draft."""

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("assessments", "0009_mend_checklists"),
    ]

    operations = [
        migrations.CreateModel(
            name="ReturnedSubmission",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("sha256", models.CharField(max_length=64)),
                ("how", models.CharField(max_length=10)),
                ("why", models.TextField()),
                ("at", models.DateTimeField()),
                ("frozen_json", models.TextField()),
                (
                    "revision",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="returned_submissions",
                        to="assessments.revision",
                    ),
                ),
            ],
        ),
    ]
