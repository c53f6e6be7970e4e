from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("guideline", "0006_move_acceptances")]

    operations = [
        migrations.RemoveField(model_name="scenario", name="created_points"),
        migrations.RemoveField(model_name="scenario", name="point_names"),
    ]
