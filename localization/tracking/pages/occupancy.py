"""How full each zone is and was, and how long devices stay. Nothing here names a device."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta

from django.db.models import Max, Min, QuerySet
from django.db.models.functions import TruncDay
from django.utils import timezone

from invrss_site.web.figures import BLUE, WEAK_TO_STRONG, Figure, Json, text
from localization.tracking import reading
from localization.tracking.models import ZoneHour
from localization.tracking.pages import words
from localization.tracking.pages.grounds import place_name
from localization.tracking.reading import Row
from surveys.models import Floor, Point, Site, Zone

MOST_DRAWN = 25
LONGEST_BY_HOUR = timedelta(days=15)
LONGEST_LABEL = 28
HOUR = timedelta(hours=1)
# Above the figure, as on a phone the zones' names take half of the width.
COLOUR_BAR = {"orientation": "h", "thickness": 10, "lenmode": "pixels", "len": 150, "x": 1, "xanchor": "right"}
NO_VISITS = {"entries": 0, "stays": 0, "mean_dwell_s": None, "peak": 0}


def hour_of(time: datetime) -> datetime:
    """Counts are kept by the hours of UTC, which in some places start at half past."""
    return time.astimezone(UTC).replace(minute=0, second=0, microsecond=0)


def zone_rows(
    site: Site, floors: Mapping[int, Floor], now: Sequence[Row], since: datetime | None, until: datetime | None
) -> list[Row]:
    """A row for each zone on these floors that exists or had a device, the busiest first."""
    rows = {(row["floor_id"], row["zone"]): NO_VISITS | row for row in now if row["zone"] is not None}
    for row in reading.dwell(site, since, until):
        key = row["floor_id"], row["zone"]
        rows[key] = rows.get(key, {"devices": 0}) | row
    rooms = Point.objects.filter(floor__site=site, x=None, removed=False)
    existing = {
        *Zone.objects.filter(floor__site=site).values_list("floor", "name"),
        *rooms.values_list("floor", "name"),
    }
    shown = [
        row
        | {"place": place_name(floors[floor], zone) if len(floors) > 1 else zone}
        | {"former": (floor, zone) not in existing, "mean_dwell": words.duration(row["mean_dwell_s"])}
        for (floor, zone), row in rows.items()
        if floor in floors
    ]
    return sorted(shown, key=lambda row: (-row["devices"], -row["peak"], -row["entries"]))


def zone_table(rows: Sequence[Row]) -> tuple[Sequence[str], list[list[object]]]:
    header = ("building", "floor", "zone", "devices", "peak", "entries", "stays", "mean_dwell_s")
    return header, [[row[name] for name in header] for row in rows]


def _zone_axis(rows: Sequence[Row]) -> Json:
    """By number, as two long names may be cut to the same."""
    names = [row["place"] for row in rows]
    labels = [name if len(name) <= LONGEST_LABEL else f"{name[: LONGEST_LABEL - 1]}…" for name in names]
    ticks = {"tickvals": list(range(len(rows))), "ticktext": [f"{text(label)} " for label in labels]}
    return ticks | {"autorange": "reversed", "showgrid": False, "fixedrange": True}


def _busiest(rows: Sequence[Row], by: str) -> tuple[list[Row], str]:
    found = sorted((row for row in rows if row[by]), key=lambda row: (-row[by], -row["entries"]))
    return found[:MOST_DRAWN], f", in the {MOST_DRAWN} busiest zones" * (len(found) > MOST_DRAWN)


def over_time(rows: Sequence[Row], hours: QuerySet[ZoneHour], floors: Mapping[int, Floor]) -> Figure | None:
    drawn, which = _busiest(rows, "peak")
    hours = hours.filter(floor__in=floors)
    first, last = hours.aggregate(Min("hour"), Max("hour")).values()
    if not drawn or first is None:
        return None
    own = hours.filter(zone__in={row["zone"] for row in drawn})
    if by_day := last - first > LONGEST_BY_HOUR:
        found = own.values_list("floor", "zone", TruncDay("hour")).annotate(Max("peak"))
    else:
        found = own.values_list("floor", "zone", "hour", "peak")  # type: ignore[assignment]

    def column(time: datetime) -> str:
        return f"{timezone.localtime(time):{'%Y-%m-%d' if by_day else '%Y-%m-%d %H:%M'}}"

    columns = list(dict.fromkeys(column(first + HOUR * number) for number in range((last - first) // HOUR + 1)))
    peaks: dict[tuple[int, str, str], int] = {}
    for floor, zone, time, peak in found:
        # An hour comes twice when clocks go back.
        key = floor, zone, column(time)
        peaks[key] = max(peak, peaks.get(key, 0))
    most = max(row["peak"] for row in drawn)
    heat = {
        "type": "heatmap",
        "x": columns,
        "z": [[peaks.get((row["floor_id"], row["zone"], each), 0) for each in columns] for row in drawn],
        "colorscale": WEAK_TO_STRONG,
        "zmin": 0,
        "zmax": most,
        "ygap": 2,
        "colorbar": COLOUR_BAR | {"dtick": 1 if most < 6 else None},
        "hovertemplate": "%{y}<br>%{x}<br>At most %{z} at once<extra></extra>",
    }
    if len(columns) > 1:
        # A cell covers its hour or day, and is not centred on the start of it.
        heat |= {"xperiod": (24 if by_day else 1) * 3_600_000, "xperiod0": columns[0], "xperiodalignment": "middle"}
    layout = {
        "xaxis": {"type": "date" if len(columns) > 1 else "category", "showgrid": False},
        "yaxis": _zone_axis(drawn),
        "height": 130 + 24 * len(drawn),
    }
    table = (
        [timezone.localtime(hour).isoformat(), floors[pk].building, floors[pk].short_name, *figures]
        for hour, pk, *figures in hours.order_by("hour", "floor", "zone")
        .values_list("hour", "floor", "zone", "peak", "entries", "stays", "dwell_s")
        .iterator()
    )
    header = ("hour", "building", "floor", "zone", "peak", "entries", "stays", "dwell_s")
    title = f"The most devices at once, {'day by day' if by_day else 'hour by hour'}{which}"
    return Figure("occupancy-by-hour", title, [heat], layout, header, table)


def dwell_times(rows: Sequence[Row]) -> Figure | None:
    drawn, which = _busiest(rows, "stays")
    if not drawn:
        return None
    drawn.sort(key=lambda row: -row["mean_dwell_s"])
    bars = {
        "type": "bar",
        "orientation": "h",
        "x": [row["mean_dwell_s"] / 60 for row in drawn],
        "hovertext": [f"{text(row['place'])}<br>{row['mean_dwell']} (stays: {row['stays']:,})" for row in drawn],
        "hoverinfo": "text",
        "marker": {"color": BLUE},
    }
    layout = {"xaxis": {"title": {"text": "Minutes"}}, "yaxis": _zone_axis(drawn), "height": 110 + 24 * len(drawn)}
    return Figure("dwell", f"Mean stay{which}", [bars], layout, *zone_table(rows))
