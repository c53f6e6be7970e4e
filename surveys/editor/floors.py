"""Adding, changing and deleting floors."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from django.db import transaction
from django.db.models import F, Q

from invrss_site.accounts import audit
from invrss_site.accounts.sites import lock_site
from invrss_site.errors import InputError
from surveys import plans
from surveys.changes import rescaled, scans_changed, site_changed
from surveys.editor.access_points import group_sources, save_access_point
from surveys.formats.limits import MAX_LABEL_LENGTH
from surveys.formats.notes import counted, listed
from surveys.models import AccessPoint, Floor, Scan
from surveys.models.building import rename
from surveys.places import editing
from surveys.places.stored import building_named
from surveys.plan_pictures import FloorFile


def save_floor(
    floor: Floor,
    name: str,
    plan: Mapping[str, bytes] | None,
    page: int | None,
    actor: object,
    building: str | None = None,
) -> list[Floor]:
    """Add a floor, or change its name, building or plan. Its points stay where they are.

    `plan` holds files by name. A project adds all its floors, unless `page` or the floor's name chooses one.
    """
    found = plans.open_plan(plan, page or 1) if plan else []
    if found[1:] and (floor.pk or page or name):
        found = [_chosen(found, name, page)]
    with transaction.atomic():
        lock_site(floor.site)
        if floor.pk:
            # Drawing the plan took a while, in which someone may have set the scale.
            floor.refresh_from_db()
        if not found[1:]:
            file = found[0] if found else None
            _save(floor, name if floor.pk or name or not file else file.name, building, file, actor)
            return [floor]
        floors = [floor, *(Floor(site=floor.site) for _ in found[1:])]
        shared = Counter(file.name.casefold() for file in found)
        for number, (each, file) in enumerate(zip(floors, found, strict=True), 1):
            told_apart = f"{file.building or number}-{file.name}"[:MAX_LABEL_LENGTH]
            _save(each, told_apart if shared[file.name.casefold()] > 1 else file.name, building, file, actor)
        return floors


def _chosen(found: Sequence[FloorFile], name: str, page: int | None) -> FloorFile:
    named = [
        file for file in found if name.casefold() in (file.name.casefold(), f"{file.building}-{file.name}".casefold())
    ]
    if page and 1 <= page <= len(found):
        return found[page - 1]
    if not page and len(named) == 1:
        return named[0]
    choices = listed([f"{number} ({file.name})" for number, file in enumerate(found, 1)], 20)
    raise InputError(f"The project has the floors {choices}. Give the number of one as the page.")


def _save(floor: Floor, name: str, building: str | None, file: FloorFile | None, actor: object) -> None:
    site, known, before = floor.site, floor.pk is not None, str(floor)
    was_in = str(floor.building or "")
    building = (was_in if building is None else building) or (file.building if file else "")
    others = {other.name.casefold(): other for other in site.floors.exclude(pk=floor.pk).select_related("building")}
    if (
        (other := others.get(name.casefold()))
        and building
        and str(other.building or building).casefold() != building.casefold()
    ):
        # As in files, the second building's floor 1 is South-1.
        name = f"{building}-{name}"[:MAX_LABEL_LENGTH]
    if other := others.get(name.casefold()):
        raise InputError(f"The site already has “{other}”. Open that floor to give it a plan, or use another name.")
    renamed = known and floor.name != name
    rename(floor, name)
    floor.building = building_named(site, building)
    floor.save()
    site.buildings.filter(floors=None).delete()
    if not known:
        audit.record(site, actor, f"Added {floor}")
    if renamed:
        audit.record(site, actor, f"Renamed {before} to {floor}")
        scans_changed(site, Scan.objects.filter(_on(floor), session__site=site))
    if was_in != str(floor.building or ""):
        audit.record(site, actor, f"Put {floor} in {f'the building {floor.building}' if building else 'no building'}")
        site_changed(site)
    if file:
        _take_plan(floor, file, actor)


def _take_plan(floor: Floor, file: FloorFile, actor: object) -> None:
    plans.store_plan(floor, file.picture)
    audit.record(floor.site, actor, f"Uploaded a plan of {floor}")
    if file.extent:
        # A robot's map has no walls, and must not take away those of an accepted plan.
        floor.walls = list(file.walls) or floor.walls
        plans.set_extent(floor, *file.extent)
    # Opening a newer copy of a project moves its access points, and does not add them again.
    own = {each.name: each for each in floor.access_points.all()}
    for name, x, y, bssids in file.access_points:
        access_point = own.pop(name, None) or AccessPoint(floor=floor)
        save_access_point(access_point, name, x, y, actor)
        group_sources(access_point, bssids, True, actor)


def summary(floor: Floor) -> str:
    """What a floor has, in a sentence."""
    has = []
    if floor.extent:
        left, bottom, right, top = floor.extent
        has.append(f"a plan of {right - left:,.1f} m by {top - bottom:,.1f} m")
    elif floor.plan:
        has.append("a plan with no scale")
    counts = {"wall": len(floor.walls), "access point": floor.access_points.count(), "zone": floor.zones.count()}
    has += [counted(count, noun) for noun, count in counts.items() if count]
    has += ["a place on the Earth"] * bool(floor.earth)
    return f"{floor}{f', in {floor.building},' * bool(floor.building)} has {listed(has) or 'no plan and no zones'}."


@transaction.atomic
def rescale(floor: Floor, extent: tuple[float, float, float, float], actor: object, *, carry: bool = False) -> None:
    """Set where the plan's edges lie. What was drawn or planned on the picture keeps its spot there.

    Surveyed positions may come from files in true metres, so they and the zones follow only with `carry`.
    """
    lock_site(floor.site)
    floor.refresh_from_db()
    before = floor.extent
    plans.set_extent(floor, *extent)
    left, bottom, right, top = extent
    event = f"Set the plan of {floor} to span x {left:g} to {right:g} m and y {bottom:g} to {top:g} m"
    if before and before != extent:
        _follow_picture(floor, editing.Stretch(before, extent), carry)
        event += f", and moved {'its points' if carry else 'what was drawn on it'} with it from the extent {before}"
    audit.record(floor.site, actor, event)


def _follow_picture(floor: Floor, stretch: editing.Stretch, everything: bool) -> None:
    def carried(x: str = "x", y: str = "y") -> dict[str, object]:
        return dict(zip((x, y), stretch(F(x), F(y)), strict=True))

    points = floor.points.all() if everything else floor.points.filter(planned=True)
    points.update(**carried())
    floor.access_points.update(**carried())
    floor.walls, floor.outline = stretch.walls(floor.walls), stretch.spots(floor.outline)
    floor.survey_plan = stretched_survey(floor.survey_plan, stretch)
    scans = Scan.objects.filter(session__site=floor.site)
    if everything:
        scans.filter(floor=floor).update(**carried(), **carried("surveyed_x", "surveyed_y"))
        editing.carry(floor, stretch)
    floor.save()
    scans_changed(floor.site, scans.filter(_on(floor) if everything else Q(point__in=points)))
    rescaled.send(Floor, floor=floor, stretch=stretch, carry=everything)


def stretched_survey(plan: dict[str, Any], stretch: editing.Stretch) -> dict[str, Any]:
    """A `Floor.survey_plan` after a new scale."""
    return plan | {"route": list(map(stretch.spots, plan["route"]))} if "route" in plan else plan


@transaction.atomic
def delete_floor(floor: Floor, actor: object) -> None:
    site = floor.site
    lock_site(site)
    if Scan.objects.filter(_on(floor), session__site=site).exists():
        raise InputError(
            f"{floor} has scans. Withdraw their sessions to stop using them, or have an admin delete those."
        )
    audit.record(site, actor, f"Deleted {floor}")
    if floor.plan:
        transaction.on_commit(partial(floor.plan.storage.delete, str(floor.plan.name)))
    floor.delete()
    site_changed(site)


def _on(floor: Floor) -> Q:
    return Q(floor=floor) | Q(point__in=floor.points.all())
