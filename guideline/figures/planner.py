"""The planner's figures."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

from guideline.figures.common import COLOURS, axis, band, line, rate_axis, share_axis, whiskers
from guideline.report import Report
from invrss_site.web.figures import BLUE, Figure, Json, target_line, text

RANGE = ("success", "low", "high")
METRES = ("mean_error_m", "low_m", "high_m")


def _columns(rows: Sequence[dict[str, Any]], *keys: str) -> list[list[Any]]:
    return [[row.get(key) for row in rows] for key in keys]


def _placed(reports: Sequence[Report]) -> str:
    goals = {report.brief.goal_words for report in reports}
    return f"Scans placed {goals.pop()}" if len(goals) == 1 else "Scans that meet each plan’s own target"


def _cost_chart(reports: Sequence[Report]) -> Figure | None:
    if not (reports := [report for report in reports if report.curve]):
        return None
    traces: list[Json] = []
    rows = []
    columns = ("basis", "added", "cost", *RANGE, *METRES)
    for index, (report, colour) in enumerate(zip(reports, cycle(COLOURS))):
        added, cost, success, low, high = _columns(report.curve, "added", "cost", *RANGE)
        hover = "%{customdata} new access points: %{y}, costing %{x:,.0f}"
        more = {"mode": "lines+markers", "customdata": added, "hovertemplate": hover, "legendgroup": str(index)}
        dots = {"size": 9, "symbol": ["circle-open" if row["beyond"] else "circle" for row in report.curve]}
        traces.append(band(cost, low, high, colour, str(index)))
        traces.append(line(text(report.scenario.name), cost, success, colour, marker=dots, cliponaxis=False) | more)
        rows += [(report.scenario.name, *(row[key] for key in columns)) for row in report.curve]
    targets = {report.brief.target for report in reports}
    layout = {
        "xaxis": axis("Cost of new access points and the survey", tickformat=",", rangemode="nonnegative"),
        "yaxis": rate_axis(_placed(reports), autorangeoptions={"include": list(targets), "clipmax": 1.005}),
        "shapes": [target_line(target) for target in targets],
        "showlegend": len(reports) > 1,
    }
    header = ("plan", "basis", "added_access_points", *columns[2:])
    return Figure(
        "cost", "What access points buy (simulated; open dots go beyond the plan)", traces, layout, header, rows
    )


def cost(report: Report) -> Figure | None:
    return _cost_chart([report])


def compared(reports: Sequence[Report]) -> Figure | None:
    return _cost_chart(reports)


def _replayed(report: Report, slot: str, key: str, title: str, across: Json) -> Figure | None:
    if not (rows := (report.replay[slot] or {}).get("rows")):
        return None
    x, *rates = _columns(rows, key, *RANGE)
    trace = line("Success", x, rates[0], BLUE, mode="lines+markers", error_y=whiskers(*rates))
    if rows[0].get("mean_error_m"):
        trace |= {
            "customdata": _columns(rows, METRES[0])[0],
            "hovertemplate": "%{y}, %{customdata:.1f} m off on average",
        }
    layout = {"xaxis": across, "yaxis": share_axis(_placed([report])), "shapes": [target_line(report.brief.target)]}
    return Figure(slot.replace("_", "-"), title, [trace], layout, list(rows[0]), [list(row.values()) for row in rows])


def by_sources(report: Report) -> Figure | None:
    across = axis("Access points, chosen at random", rangemode="tozero")
    spacing_m = (report.replay["by_sources"] or {}).get("spacing_m")
    title = "With fewer access points" + (f", and points {spacing_m:g} m apart" if spacing_m else "")
    return _replayed(report, "by_sources", "count", title, across)


def by_spacing(report: Report) -> Figure | None:
    across = axis("Least distance between points", ticksuffix=" m")
    return _replayed(report, "by_spacing", "spacing_m", "With fewer points", across)


def tables(report: Report) -> list[Figure]:
    """Lists that download as CSV and have no chart."""
    spots: list[Sequence[Any]] = [
        ("added access point", number, x, y, None) for number, (x, y) in enumerate(report.brief.added, 1)
    ]
    spots += [("spot to scan" if report.thin else "calibration point", *point) for point in report.points]
    forecast = report.forecast or {}
    for number, ends in enumerate(forecast.get("route", []), 1):
        spots += [
            (f"{end} of a walked line", number, *spot, None) for end, spot in zip(("start", "end"), ends, strict=True)
        ]
    basis = "simulated" if "simulated" in forecast.get("basis", "simulated") else "replayed"
    header = ("kind", "name", "x", "y", *[f"{basis}_success"] * report.brief.former)
    weak = report.replay["weaknesses"] or {"failures": [], "pairs": []}
    failures = [
        (row["name"], " ".join(row["sources"]), row["near"], row["loss"], row.get("loss_m")) for row in weak["failures"]
    ]
    pairs = [
        (*row["points"], row["metres"], row["share"], row["scans"], row["gain"], row["merge"]) for row in weak["pairs"]
    ]
    cells = forecast.get("field", {}).get("cells", [])
    return [
        Figure("plan", "", [], {}, header, [spot[: len(header)] for spot in spots]),
        Figure("error", "", [], {}, ("x", "y", "forecast_mean_error_m", "forecast_success"), cells),
        Figure(
            "failures",
            "",
            [],
            {},
            ("access_point", "sources", "strongest_at", "success_lost", "metres_added"),
            failures,
        ),
        Figure("pairs", "", [], {}, ("point", "other_point", "metres", "confused", "scans", "gain", "merge"), pairs),
    ]
