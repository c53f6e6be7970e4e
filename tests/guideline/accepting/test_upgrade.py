import json
from pathlib import Path

import pytest
from django.core.management import call_command
from django.db import connection
from django.utils import timezone

from guideline import parts
from guideline.models import Scenario
from tests.guideline.accepting.plans import accept, page_of, undo, words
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


def test_a_plan_from_before_gets_its_sheets_and_can_be_completed_or_undone(owner, site, floor):
    stored = json.loads((Path(__file__).parents[1] / "former_scenarios.json").read_text())["scenarios"]
    row = next(row for row in stored if not row["evidence"])
    scenario = floor.scenarios.create(name="Old", brief=row["brief"], accepted_at=timezone.now())
    for part in row["parts"]:
        parts.finish(scenario.parts.create(slot=part["slot"], inputs=part["inputs"]), site, part["value"])
    forecast = parts.Work(scenario).results["forecast"]
    made = [floor.points.create(name=name, x=x, y=y).pk for name, x, y, _ in forecast["points"]]
    call_command("migrate", "guideline", "0004", verbosity=0)
    try:
        with connection.cursor() as cursor:
            old = json.dumps([name for name, *_ in forecast["points"]]), json.dumps(made)
            cursor.execute("UPDATE guideline_scenario SET point_names = %s, created_points = %s", old)
    finally:
        call_command("migrate", "guideline", verbosity=0)

    sheet, added = words(owner.get(f"{page_of(floor)}/installation")), len(row["brief"]["added"])
    assert f"Install {added} access point" in sheet and f"{forecast['success']:.1%}" in sheet
    assert owner.get(f"{page_of(floor)}/sheet").context["data"]["wanted"] == row["brief"]["scans"]
    accept(owner, scenario)
    assert floor.access_points.filter(planned=True).count() == added and [p.pk for p in floor.points.all()] == made
    undo(owner, floor)
    undo(owner, floor)
    assert not floor.points.exists() and Scenario.objects.get().accepted_at is None
