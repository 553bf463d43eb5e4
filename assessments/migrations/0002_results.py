import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("assessments", "0001_initial"),
        ("evidence", "0001_initial"),
        ("teams", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Build",
            fields=[
                ("sha256", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("tools", models.JSONField(null=True)),
            ],
        ),
        migrations.AddField(
            model_name="assessment",
            name="changes",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="revision",
            name="paused_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="revision",
            name="resumed_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="revision",
            name="revoked_by",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="teams.member"
            ),
        ),
        migrations.CreateModel(
            name="Result",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("fingerprint", models.CharField(max_length=64)),
                ("kind", models.CharField(max_length=10)),
                ("figures_json", models.TextField()),
                ("position", models.PositiveSmallIntegerField()),
                ("counts_from", models.DateTimeField()),
                ("recorded_at", models.DateTimeField()),
                ("model", models.TextField(blank=True)),
                ("snapshot", models.CharField(blank=True, max_length=200)),
                ("prices", models.JSONField(null=True)),
                ("build_is_provisional", models.BooleanField(default=False)),
                ("predates_build", models.BooleanField(default=False)),
                ("set_aside_reason", models.TextField(blank=True)),
                (
                    "build",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="assessments.build"
                    ),
                ),
                (
                    "evidence",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="evidence.evidence"
                    ),
                ),
                (
                    "recorded_by",
                    models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name="+", to="teams.member"),
                ),
                (
                    "sent_to",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="assessments.assessment",
                    ),
                ),
                (
                    "set_aside_by",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="teams.member"
                    ),
                ),
                (
                    "system",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="results", to="assessments.system"
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="revision",
            name="known_results",
            field=models.ManyToManyField(related_name="known_to", to="assessments.result"),
        ),
        migrations.DeleteModel(
            name="SystemDrill",
        ),
        migrations.AddIndex(
            model_name="result",
            index=models.Index(fields=["system", "kind", "counts_from"], name="assessments_system__7ecdff_idx"),
        ),
        migrations.AddConstraint(
            model_name="result",
            constraint=models.UniqueConstraint(fields=("system", "fingerprint"), name="each_result_once"),
        ),
    ]
