import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("assessments", "0010_returned_submissions"),
        ("teams", "0005_matters_of_earlier_notices"),
    ]

    operations = [
        migrations.CreateModel(
            name="SweptRetirements",
            fields=[
                (
                    "team",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="teams.team",
                    ),
                ),
                ("etags", models.JSONField(default=dict)),
            ],
        ),
        migrations.AddField(
            model_name="assessment",
            name="retirements_told",
            field=models.JSONField(default=dict),
        ),
        migrations.AddField(
            model_name="pinnedsource",
            name="upgraded_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="revision",
            name="retires_on",
            field=models.DateField(null=True),
        ),
        migrations.CreateModel(
            name="TypedRetirement",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("model", models.CharField(max_length=200)),
                ("on", models.DateField()),
                ("note", models.TextField()),
                ("at", models.DateTimeField()),
                (
                    "by",
                    models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name="+", to="teams.member"),
                ),
                (
                    "team",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="teams.team"
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("team", "model"), name="one_typed_date_a_model")],
            },
        ),
    ]
