import json

import pytest

from tests.invrss_site.stored_release import STORED

OBSERVE = """
import json
from django.contrib.auth.models import User
from django.test import Client
from guideline.models import Acceptance
client, plan = Client(SERVER_NAME="localhost"), Acceptance.objects.get()
client.force_login(User.objects.create_superuser("visitor"), "django.contrib.auth.backends.ModelBackend")
floor, scenario = plan.floor, plan.scenario.get_absolute_url()
sheets = f"/sites/{floor.site.slug}/floors/{floor.pk}"
pages = [client.get(page) for page in (scenario, sheets, f"{sheets}/installation", f"{sheets}/sheet")]
preview = client.get(f"{scenario}/accept").text
forecast = plan.scenario.parts.get(slot="forecast").result.value
print(json.dumps({
    "pages": [page.status_code for page in pages],
    "forecast": "99.2%" in pages[2].text,
    "whole": plan.brief == plan.scenario.brief and len(plan.points) == len(forecast["points"]),
    "again": "<strong>0 added, " in preview,
}))
"""


@pytest.mark.faults
def test_a_scenario_that_an_earlier_release_accepted_keeps_its_points_and_forecast(installation):
    installation.invrss("restore", STORED / "0.1.0" / "planned-backup.zip")
    seen = json.loads(installation.invrss("shell", "--no-imports", "-c", OBSERVE).stdout)
    assert seen == {"pages": [200] * 4, "forecast": True, "whole": True, "again": True}
