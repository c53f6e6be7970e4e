"""A list of calibration points, or of other positions, in a CSV file or workbook."""

import math
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from invrss_site.errors import InputError
from surveys.formats import limits
from surveys.formats.members import Members
from surveys.formats.notes import Notes
from surveys.formats.survey import ReadOptions
from surveys.formats.tables.grid import from_text
from surveys.formats.tables.places import scan_columns
from surveys.formats.tables.roles import Roles
from surveys.formats.tables.table import Table, from_grid
from surveys.formats.tables.values import Values
from surveys.formats.text import as_utf8
from surveys.labels import coordinate_name
from surveys.scans import Scans

_LABELS = ("walk", "bssid", "frequency")


class ListedPoint(NamedTuple):
    name: str
    floor: str  # empty if the list gives none
    x: float | None  # metres; None for a point that is only a name
    y: float | None


class PositionTable(NamedTuple):
    """Every row of a list. `labels` has the columns walk, bssid and frequency, empty where the list lacks them."""

    floor: NDArray[np.object_]
    xy: NDArray[np.float64]
    labels: dict[str, list[str]]
    buildings: dict[str, str]  # by floor


def read_positions(path: Path) -> PositionTable:
    """Columns are x and y, and optionally a floor and a building. Rows may repeat."""
    members = Members(path.name)
    members.add_path(path)
    table, notes = _table(members, ReadOptions(), limits.MAX_SCANS)
    roles = _roles(table, notes, ("floor", "building", "x", "y", *_LABELS))
    if not roles.keys() & {"x", "y"}:
        raise InputError(f"{table.name}: the first row must name the columns, such as floor, x, y.")
    columns = _in_metres(table, {role: column for role, column in roles.items() if role not in _LABELS}, notes)
    if (empty := np.isnan(columns["x"])).any():
        raise table.fault(empty, None, "there is no position")
    found = {role: table.labels(roles[role]) for role in _LABELS if role in roles}
    labels = {role: [texts[at] for at in which.tolist()] for role, (texts, which) in found.items()}
    floor = np.broadcast_to(np.array(columns.get("floor", ""), object), len(empty))
    blank = dict.fromkeys(_LABELS, [""] * len(empty))
    return PositionTable(floor, np.column_stack([columns["x"], columns["y"]]), blank | labels, notes.buildings)


def read_points(name: str, content: bytes, options: ReadOptions | None = None) -> list[ListedPoint]:
    """Columns are a name, x and y, or either, and optionally a floor. A workbook's first sheet is read."""
    members = Members(name)
    members.add_bytes(name, content)
    table, notes = _table(members, options or ReadOptions(), limits.MAX_POINTS)
    name, roles = notes.name, _roles(table, notes, ("point", "floor", "x", "y"))
    if not roles.keys() & {"point", "x"}:
        raise InputError(f"{table.name}: the first row must name the columns, such as point, floor, x, y.")
    columns = _in_metres(table, roles, notes)
    listed = Scans.from_mappings([{}] * len(table.rows), **columns)
    points: dict[tuple[str, str], ListedPoint] = {}
    for row, label, floor, x, y in zip(table.rows, listed.point, listed.floor, listed.x, listed.y, strict=True):
        if math.isnan(x) and not label:
            raise InputError(f"{name}, row {row}: a point needs a name or a position.")
        position = (None, None) if math.isnan(x) else (float(x), float(y))
        point = ListedPoint(label or coordinate_name(x, y), floor, *position)
        if points.setdefault((floor, point.name), point) != point:
            raise InputError(f"{name}, row {row}: {point.name!r} is listed twice, at different positions.")
    return list(points.values())


def _table(members: Members, options: ReadOptions, most_rows: int) -> tuple[Table, Notes]:
    if not members.files:
        raise InputError(f"{members.root}: the file is empty.")
    name, load = next(iter(members.files.items()))
    notes = Notes(name, options)
    table = from_grid(from_text(as_utf8(load(), notes), name), notes)
    table = table.take(table.cells.any(axis=1))
    limits.check(len(table.rows), most_rows, "points", name)
    if not len(table.rows):
        raise InputError(f"{name}: there is a header but no points.")
    if table.header_length and (over := table.cells[:, table.header_length :].any(axis=1)).any():
        raise InputError(f"{name}, row {table.rows[over.argmax()]}: there are more cells than the header has.")
    return table, notes


def _in_metres(table: Table, roles: dict[str, int], notes: Notes) -> dict[str, Any]:
    columns = scan_columns(table, roles, notes)
    if notes.questions or (notes.origin and not notes.options.origin):
        raise InputError(
            f"{notes.name}: the positions do not look like metres. Head columns in metres x (m) and y (m)."
        )
    return columns


def _roles(table: Table, notes: Notes, wanted: tuple[str, ...]) -> dict[str, int]:
    if any(table.header):
        named = Roles(table, Notes(notes.name, ReadOptions()))
        hinted = [column for column, name in enumerate(named.names) if name.role == "maybe point"]
        named.assign("point", sorted(hinted, key=lambda column: named.values[column].numeric))
        roles = {role: column for column, role in enumerate(named.roles) if role in wanted}
    else:
        used = np.flatnonzero(table.cells.any(axis=0)).tolist()
        order = {(1, False): ["point"], (2, True): ["x", "y"], (3, False): ["point", "x", "y"]}
        roles = dict(zip(order.get((len(used), Values(table, used[0]).numeric), []), used, strict=False))
    return roles
