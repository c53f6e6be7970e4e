"""The simulated sites of `invrss run --demo`. Their files go through the same import and scoring as a surveyor's."""

from collections.abc import Iterable
from datetime import date, timedelta

import shapely
from django.db import transaction
from django.utils import timezone

from guideline.engine import demo_building, demo_clinic
from guideline.engine.demo_building import DemoSession, Room
from invrss_site.accounts import audit
from invrss_site.jobs.registry import URGENT, job
from invrss_site.jobs.running import Run
from invrss_site.jobs.services import enqueue
from localization.results import Progress
from surveys import importing, plans
from surveys.formats.writing import write_table
from surveys.models import AccessPoint, Floor, Site
from surveys.models.sites import Tracking
from surveys.places.zones import polygons_of

SLUG, CLINIC_SLUG = "demo", "demo-clinic"


def demo_site(slug: str = SLUG, name: str = "Demo office (simulated)") -> Site:
    """Simulated scans never go into a real site that happens to be called "demo"."""
    slug = f"simulated-{slug}" if Site.objects.filter(slug=slug, simulated=False).exists() else slug
    defaults = {"name": name, "tracking": Tracking.ON, "keep_positions_days": 1}
    return Site.objects.get_or_create(slug=slug, simulated=True, defaults=defaults)[0]


def add_demo(site: Site, report: Progress) -> None:
    """Safe to repeat: a finished demo is left alone, and an interrupted one is completed."""
    floor, _ = site.floors.get_or_create(name="1")
    if site.sessions.exists():
        return
    plans.set_plan(floor, demo_building.plan_png())
    plans.set_extent(floor, *demo_building.EXTENT)
    _add_zones(floor, (demo_building.CORRIDOR, *demo_building.ROOMS))
    own = demo_building.access_points()[: len(demo_building.OWN_ACCESS_POINTS)]
    _import(site, demo_building.sessions(_yesterday()), [(floor, *each) for each in own], report)


def add_clinic(site: Site, report: Progress) -> None:
    """As safe to repeat as `add_demo`."""
    if site.sessions.exists():
        return
    building, floors = site.buildings.get_or_create(name="Clinic")[0], {}
    for name, rooms in demo_clinic.FLOORS.items():
        floor = floors[name] = site.floors.get_or_create(name=name, defaults={"building": building})[0]
        plans.set_plan(floor, demo_clinic.plan_png(name))
        plans.set_extent(floor, *demo_clinic.EXTENT)
        _add_zones(floor, (demo_clinic.CORRIDOR, *rooms))
    placed = [(floors[floor], name, bssid, x, y) for floor, name, bssid, x, y in demo_clinic.access_points()]
    _import(site, demo_clinic.sessions(_yesterday()), placed, report)


def _add_zones(floor: Floor, rooms: Iterable[Room]) -> None:
    for room in rooms:
        outline = polygons_of(shapely.box(room.left, room.bottom, room.right, room.top))
        floor.zones.get_or_create(name=room.name, defaults={"polygons": outline})


def _yesterday() -> date:
    return timezone.now().date() - timedelta(days=1)


def _import(
    site: Site,
    simulated: Iterable[DemoSession],
    access_points: Iterable[tuple[Floor, str, str, float, float]],
    report: Progress,
) -> None:
    sessions, read = list(simulated), []
    for done, session in enumerate(sessions):
        report(done / len(sessions), f"Simulating {session.name}")
        description = importing.Description(session.purpose, session.quiet, name=session.name)
        upload = importing.new_upload(
            site, f"{session.name}.csv", write_table(session.scans), description, {}, audit.AUTOMATIC
        )
        read.append((upload, importing.read_upload(upload)))
    with transaction.atomic():
        # One at a time, so that a recalibration replaces the earlier scans and is not pooled with them.
        for each in read:
            importing.store(site, [each])
        for floor, name, bssid, x, y in access_points:
            access_point = AccessPoint.objects.create(floor=floor, name=name, x=x, y=y)
            site.sources.filter(label=bssid).update(access_point=access_point)


@job("Simulating the demo building", priority=URGENT, lane="import")
def create_demo(run: Run) -> None:
    add_demo(Site.objects.get(pk=run.site_id), run.report)
    enqueue(create_clinic, site_id=demo_site(CLINIC_SLUG, "Demo clinic (simulated)").pk)


@job("Simulating the demo clinic", priority=URGENT, lane="import")
def create_clinic(run: Run) -> None:
    add_clinic(Site.objects.get(pk=run.site_id), run.report)
