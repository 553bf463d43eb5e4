"""Columns and indexes for the lists of decisions and models, and the portfolio."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("assessments", "0012_date_earlier_pins"),
        ("teams", "0005_matters_of_earlier_notices"),
    ]

    operations = [
        migrations.AddField(
            model_name="assessment",
            name="ends_on",
            field=models.DateField(null=True),
        ),
        migrations.AddField(
            model_name="assessment",
            name="fallback",
            field=models.CharField(blank=True, max_length=500),
        ),
        migrations.AddField(
            model_name="assessment",
            name="review_since",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="system",
            name="shipped_model",
            field=models.CharField(blank=True, max_length=200),
        ),
        migrations.AddIndex(
            model_name="assessment",
            index=models.Index(
                fields=["team", "model", "-updated_at", "-id", "decision_state", "working_state", "outcome"],
                name="assessments_team_id_a6b2e5_idx",
            ),
        ),
        migrations.AddIndex(
            model_name="assessment",
            index=models.Index(
                fields=["team", "owner", "-updated_at", "-id", "decision_state", "working_state", "outcome"],
                name="assessments_team_id_1767dc_idx",
            ),
        ),
        migrations.AddIndex(
            model_name="assessment",
            index=models.Index(
                fields=["team", "ends_on", "id", "updated_at", "decision_state", "working_state", "outcome"],
                name="assessments_team_id_8cb4c5_idx",
            ),
        ),
        migrations.AddIndex(
            model_name="assessment",
            index=models.Index(fields=["team", "review_since", "id"], name="assessments_team_id_ac76cd_idx"),
        ),
        migrations.AddIndex(
            model_name="assessment",
            index=models.Index(fields=["team", "fallback", "id"], name="assessments_team_id_9c5a1c_idx"),
        ),
        migrations.AddIndex(
            model_name="system",
            index=models.Index(fields=["team", "shipped_model", "name"], name="assessments_team_id_606c89_idx"),
        ),
    ]
