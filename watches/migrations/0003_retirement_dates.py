from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("watches", "0002_read_gaps"),
    ]

    operations = [
        migrations.RemoveConstraint(
            model_name="source",
            name="one_source_an_address",
        ),
        migrations.AddField(
            model_name="source",
            name="distributor",
            field=models.CharField(blank=True, max_length=200),
        ),
        migrations.AddField(
            model_name="source",
            name="replacement",
            field=models.TextField(blank=True),
        ),
        migrations.AddField(
            model_name="source",
            name="retires_on",
            field=models.DateField(null=True),
        ),
        migrations.AlterField(
            model_name="apikey",
            name="style",
            field=models.CharField(
                choices=[
                    ("bearer", "Authorization: Bearer (most APIs)"),
                    ("anthropic", "x-api-key (Anthropic)"),
                    ("google", "x-goog-api-key (Gemini)"),
                    ("azure", "api-key (Azure OpenAI)"),
                ],
                max_length=20,
            ),
        ),
        migrations.AlterField(
            model_name="preview",
            name="key_style",
            field=models.CharField(
                blank=True,
                choices=[
                    ("bearer", "Authorization: Bearer (most APIs)"),
                    ("anthropic", "x-api-key (Anthropic)"),
                    ("google", "x-goog-api-key (Gemini)"),
                    ("azure", "api-key (Azure OpenAI)"),
                ],
                max_length=20,
            ),
        ),
        migrations.AlterField(
            model_name="preview",
            name="kind",
            field=models.CharField(
                choices=[
                    ("snapshot", "Snapshot"),
                    ("pricing", "Pricing"),
                    ("system-card", "System card"),
                    ("other", "Other"),
                    ("retirement", "Retirement feed"),
                ],
                max_length=20,
            ),
        ),
        migrations.AlterField(
            model_name="source",
            name="kind",
            field=models.CharField(
                choices=[
                    ("snapshot", "Snapshot"),
                    ("pricing", "Pricing"),
                    ("system-card", "System card"),
                    ("other", "Other"),
                    ("retirement", "Retirement feed"),
                ],
                max_length=20,
            ),
        ),
        migrations.AddConstraint(
            model_name="source",
            constraint=models.UniqueConstraint(
                condition=models.Q(("url", ""), _negated=True),
                fields=("team", "kind", "url", "model", "selector", "path", "rows", "distributor"),
                name="one_source_an_address",
            ),
        ),
    ]
