"""Prompts, and the builds that a decision covers."""

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("assessments", "0006_rename_models"),
        ("teams", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="build",
            name="prompts",
            field=models.JSONField(default=dict),
        ),
        migrations.AddField(
            model_name="build",
            name="prompts_sha256",
            field=models.CharField(blank=True, db_index=True, max_length=64),
        ),
        migrations.AddField(
            model_name="gateanswer",
            name="prompts_sha256",
            field=models.CharField(blank=True, max_length=64),
        ),
        migrations.AddField(
            model_name="result",
            name="pushed",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="signature",
            name="keeps_builds",
            field=models.BooleanField(default=False),
        ),
        migrations.CreateModel(
            name="CoveredBuild",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("prompts_sha256", models.CharField(blank=True, max_length=64)),
                ("stages", models.JSONField()),
                ("since", models.DateTimeField()),
                ("kept_until", models.DateTimeField(null=True)),
                ("ended_at", models.DateTimeField(null=True)),
                ("ended_because", models.TextField(blank=True)),
                (
                    "build",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="assessments.build"
                    ),
                ),
                (
                    "decision",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="covered_builds",
                        to="assessments.revision",
                    ),
                ),
                (
                    "ended_by",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="teams.member"
                    ),
                ),
                (
                    "tools_signed_in",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="assessments.revision"
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="gateanswer",
            name="covered_build",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="gate_answers",
                to="assessments.coveredbuild",
            ),
        ),
        migrations.CreateModel(
            name="Prompt",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("sha256", models.CharField(max_length=64)),
                ("text", models.TextField()),
                (
                    "team",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="teams.team"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Admission",
            fields=[
                (
                    "covered",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        primary_key=True,
                        related_name="admission",
                        serialize=False,
                        to="assessments.coveredbuild",
                    ),
                ),
                ("commit", models.CharField(blank=True, max_length=200)),
                ("bundle_json", models.TextField()),
                ("announced_at", models.DateTimeField(db_index=True, null=True)),
                (
                    "pushed_by",
                    models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name="+", to="teams.member"),
                ),
                ("results", models.ManyToManyField(related_name="+", to="assessments.result")),
            ],
        ),
        migrations.AddIndex(
            model_name="coveredbuild",
            index=models.Index(fields=["decision", "prompts_sha256"], name="assessments_decisio_e7d83b_idx"),
        ),
        migrations.AddConstraint(
            model_name="prompt",
            constraint=models.UniqueConstraint(fields=("team", "sha256"), name="each_prompt_once"),
        ),
    ]
