"""The report's first page: does the site meet its target, where not, and what is the cheapest thing that mends it."""

from functools import cached_property

from guideline import floor_briefs, mending
from guideline.site_report.floors import FloorStanding, floor_standings
from invrss_site.web.figures import Figure
from localization.dashboards.pages import table
from localization.dashboards.status import SiteStatus
from localization.engine.counts import Counts, total_of
from localization.results import Json
from surveys.formats.notes import counted

# More would not fit the page. The table's CSV has them all.
FLOORS_LISTED = 6
FORECAST = ("added", "hours", "cost", "gained_m")
HEADER = (
    *("floor", "scans", "success", "mean_error_m", "misses_target", "where", "advice"),
    *("new_access_points", "survey_hours", "cost", "simulated_gain_m"),
)


class SiteSummary:
    def __init__(self, status: SiteStatus, remedies: Json) -> None:
        self.site, self.floors = status.site, floor_standings(status, remedies)
        self.checked = [each for each in self.floors if each.measured]
        self.missing = [each for each in self.floors if each.misses]
        self.listed, self.unlisted = self.floors[:FLOORS_LISTED], self.floors[FLOORS_LISTED:]
        self.prices = floor_briefs.for_site(self.site)

    @cached_property
    def measured(self) -> Counts:
        return total_of(each.measured for each in self.checked if each.measured)

    @property
    def meets(self) -> bool:
        return (self.measured.success or 0) >= self.site.target_success

    @property
    def unchecked(self) -> int:
        return len(self.floors) - len(self.checked)

    @property
    def unlisted_missing(self) -> int:
        return sum(each.misses for each in self.unlisted)

    @property
    def worked_out(self) -> bool:
        return all(each.remedy for each in self.missing)

    @cached_property
    def bill(self) -> Json | None:
        """For the floors that miss the target and that something bought would help. Its gain is theirs, by scan."""
        bought = [(each.purchase, each.measured.scans) for each in self.missing if each.purchase and each.measured]
        if not bought:
            return None
        bill = {name: sum(purchase[name] for purchase, _ in bought) for name in ("added", "hours", "cost")}
        survey = "a new survey" + (f" of {counted(len(bought), 'floor')}" if len(self.floors) > 1 else "")
        return bill | {
            "work": f"{counted(bill['added'], 'new access point')} and {survey}" if bill["added"] else survey,
            "gained_m": sum(each["gained_m"] * scans for each, scans in bought) / sum(scans for _, scans in bought),
            "short": sum(purchase["kind"] == mending.OUT_OF_REACH for purchase, _ in bought),
            "others": len(self.missing) - len(bought),
        }

    @property
    def table(self) -> Figure:
        return table("summary", "Each floor, and what would mend it", HEADER, map(_cells, self.floors))


def _cells(row: FloorStanding) -> tuple[object, ...]:
    counts = row.measured
    measured = (counts.scans, counts.success, counts.mean_error_m, row.misses) if counts else (0, None, None, None)
    bought = (row.purchase and row.purchase[name] for name in FORECAST)
    return (row.floor.name, *measured, row.where if row.misses else "", row.advice, *bought)
