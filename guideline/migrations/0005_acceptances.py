import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("guideline", "0004_one_store_of_results"),
        ("surveys", "0010_plans_on_floors"),
    ]

    operations = [
        migrations.CreateModel(
            name="Acceptance",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=100)),
                ("accepted_at", models.DateTimeField()),
                ("counts_from", models.DateTimeField(null=True)),
                ("brief", models.JSONField()),
                ("evidence", models.JSONField(null=True)),
                ("forecast", models.JSONField(null=True)),
                ("hours", models.FloatField()),
                ("spots", models.JSONField()),
                ("points", models.JSONField()),
                ("undo", models.JSONField()),
                ("complete", models.BooleanField(default=True)),
                ("rescaled", models.BooleanField(default=False)),
                (
                    "floor",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="acceptances", to="surveys.floor"
                    ),
                ),
                (
                    "scenario",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="acceptances",
                        to="guideline.scenario",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
    ]
