from typing import Any

from django.db import migrations


def move(apps: Any, schema_editor: Any) -> None:
    """Each accepted scenario gets its record. Walls and access points wait until a planner has seen what they change."""
    Acceptance, Scan = apps.get_model("guideline", "Acceptance"), apps.get_model("surveys", "Scan")
    for scenario in apps.get_model("guideline", "Scenario").objects.exclude(accepted_at=None).order_by("accepted_at"):
        floor, brief = scenario.floor, scenario.brief
        part = scenario.parts.filter(slot="forecast").exclude(result=None).first()
        found = part.result.value if part else None
        simulated = bool(brief["added"]) or not brief["surveyed"]
        # The forecast of a surveyed floor names the floor's own points.
        names = [row[0] for row in found["points"]] if found and brief["surveyed"] else scenario.point_names
        points = list(floor.points.values_list("pk", "name", "former_names"))
        named = {old: pk for pk, _, former in points for old in former} | {name: pk for pk, name, _ in points}
        by_name = {named[name] for name in names if name in named}
        own = sorted(by_name | {pk for pk, _, _ in points}.intersection(scenario.created_points))
        floor.points.filter(pk__in=scenario.created_points).update(planned=True)
        scans = Scan.objects.filter(floor=floor)
        # A survey that has begun keeps the number of scans that its sheet asked for.
        begun = scans.filter(session__created_at__gte=scenario.accepted_at).exists()
        floor.survey_plan = {"points": own} | ({"scans": brief["scans"]} if simulated and not begun else {})
        floor.save(update_fields=["survey_plan"])

        stops = len(found["points"]) if found else len(own)
        seconds = stops * (brief["scans"] * (30 if brief["throttled"] else 4) + 30) if simulated else 0
        had_scans = scans.filter(session__created_at__lt=scenario.accepted_at).exists()
        Acceptance.objects.create(
            floor=floor,
            scenario=scenario,
            name=scenario.name,
            accepted_at=scenario.accepted_at,
            counts_from=scenario.accepted_at if had_scans else None,
            brief=brief,
            evidence=scenario.evidence and scenario.evidence | {"groups": {}},
            forecast=found
            and {name: found.get(name) for name in ("success", "low", "high", "spacing_m", "months_ahead")}
            | {"basis": "simulated" if simulated else "replayed checks"},
            hours=seconds / 3600,
            spots=[[x, y, None] for x, y in brief["added"]],
            points=own,
            undo={"added_points": scenario.created_points},
            complete=False,
        )


class Migration(migrations.Migration):
    dependencies = [("guideline", "0005_acceptances")]

    operations = [migrations.RunPython(move, migrations.RunPython.noop)]
