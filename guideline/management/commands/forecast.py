import json
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from guideline.engine.effort import KINDS, STANDING
from guideline.engine.limits import require_between
from guideline.engine.whole_site import MOST_RADIOS, listed_site
from invrss_site import commands
from surveys.formats.points import read_positions


class Command(commands.Command):
    help = (
        "Forecasts the mean error of a site that has no survey, from two tables of floor, x and y. Needs no database."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("--points", required=True, type=Path, metavar="FILE", help="where the survey will take its scans")
        add("--access-points", required=True, type=Path, metavar="FILE", help="a row for each radio")
        add("--survey", choices=KINDS, default="", help="by default, what the points look like")
        add("--neighbours", type=int, default=0, metavar="N", help="how many other radios a phone hears at the site")
        add("--at-points", action="store_true", help="for people who stand on the points, not between them")
        add("--json", action="store_true")

    def handle(
        self, *args: Any, points: Path, access_points: Path, survey: str, neighbours: int, **options: Any
    ) -> None:
        require_between("The number of neighbours", neighbours, 0, MOST_RADIOS)
        site = listed_site(read_positions(points), read_positions(access_points), survey, neighbours)
        found = site.forecast(at_points=options["at_points"])
        if bare := site.floors_without_boxes():
            self.note(f"No access point is listed on floor {', '.join(bare)}.")
        spots, boxes = (sum(map(len, each.values())) for each in (site.points, site.boxes))
        by_floor = {floor: round(error, 2) for floor, error in found.by_floor.items()}
        if options["json"]:
            metres = {name: round(getattr(found, name), 2) for name in ("mean_error_m", "low_m", "high_m")}
            given = {"points": spots, "access_points": boxes, "survey": site.kind}
            self.stdout.write(json.dumps(metres | {"by_floor": by_floor} | given))
            return
        scans = f", {site.scans:g} scans at each," if site.kind == STANDING else ""
        self.stdout.write(
            f"Forecast mean error: {found.mean_error_m:.1f} m, and probably between {found.low_m:.1f} and "
            f"{found.high_m:.1f} m.\nThat is for a {site.kind} survey of {spots:,} points{scans} "
            f"and {boxes:,} access point{'s' * (boxes > 1)}. Nothing was measured."
        )
        for floor, error in by_floor.items() if len(by_floor) > 1 else ():
            self.stdout.write(f"Floor {floor}: {error:.1f} m")
