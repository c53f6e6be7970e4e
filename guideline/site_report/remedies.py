"""What would mend each floor of a site. It is worked out when the report is opened."""

from guideline import floor_briefs, mending
from guideline.models import Acceptance
from localization import results
from localization.results import Json, Progress
from localization.studies.store import study
from surveys.models import AccessPoint, Site
from surveys.places.stored import places_version


def _drawn(site: Site) -> object:
    """What plans depend on, beside the surveys."""
    return (
        floor_briefs.for_site(site),
        site.measure,
        places_version(site),
        list(site.floors.order_by("pk").values_list("pk", "outline", "walls", "left", "bottom", "right", "top")),
        list(AccessPoint.objects.filter(floor__site=site).values_list("floor", "x", "y", "planned")),
        list(Acceptance.objects.filter(floor__site=site).order_by("pk").values_list("pk", flat=True)),
    )


@study("Working out what would mend each floor", depends=_drawn)
def mend_floors(site: Site, report: Progress) -> Json:
    floors, found = list(site.floors.all()), {}
    for done, floor in enumerate(floors):

        def progress(share: float, done: int = done, step: str = str(floor)) -> None:
            report((done + share) / len(floors), step)

        progress(0)
        found[str(floor.pk)] = mending.mend(floor, progress)
    results.forget(site, mending.MEND, but=set(found))
    return found
