"""What is on a floor, as GeoJSON (RFC 7946)."""

from typing import Any

import numpy as np

from invrss_site.errors import InputError
from surveys.models import Floor
from surveys.places.earth import DECIMALS


def floor_features(floor: Floor, in_degrees: bool) -> dict[str, Any]:
    """A point that is only a name has no geometry."""
    earth = floor.georeference if in_degrees else None
    if in_degrees and earth is None:
        raise InputError(f"frame: {floor} has no place on the Earth. Place it on its page, or ask for ?frame=floor.")

    def coordinates(spots: Any) -> Any:
        return np.stack(earth.to_degrees(*np.transpose(spots)), axis=-1).round(DECIMALS).tolist() if earth else spots

    def feature(kind: str, pk: int, name: str | None, geometry: Any, **more: Any) -> dict[str, Any]:
        properties = {"kind": kind, "id": pk, "name": name, **more}
        return {"type": "Feature", "id": f"{kind}-{pk}", "geometry": geometry, "properties": properties}

    def spot(x: float | None, y: float | None) -> Any:
        return None if x is None else {"type": "Point", "coordinates": coordinates([x, y])}

    def area(polygons: list[Any]) -> Any:
        parts = [[coordinates(ring) for ring in rings] for rings in polygons]
        return (
            {"type": "MultiPolygon", "coordinates": parts}
            if parts[1:]
            else {"type": "Polygon", "coordinates": parts[0]}
        )

    points = floor.points.to_survey().values_list("pk", "name", "x", "y")
    features = [feature("point", pk, name, spot(x, y)) for pk, name, x, y in points]
    features += [feature("zone", zone.pk, zone.name, area(zone.polygons)) for zone in floor.zones.all()]
    for each in floor.access_points.prefetch_related("sources"):
        sources = [source.label for source in each.sources.all()]
        more = {"sources": sources, "planned": each.planned}
        features.append(feature("access_point", each.pk, each.name, spot(each.x, each.y), **more))
    return {"type": "FeatureCollection", "features": features}
