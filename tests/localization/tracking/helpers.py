from datetime import timedelta

import shapely
from django.core.management import call_command
from django.utils import timezone

from invrss_site.accounts import keys
from tests.corridor import corridor
from tests.surveying import upload

API = "/api/v1/sites/office"


def scan_at(point):
    scans = corridor("2024-03-02", points=[point], scans=1, noise=0)
    return {scans.sources[source]: float(level) for source, level in zip(scans.source, scans.dbm, strict=True)}


def track(site):
    upload(site, corridor())
    for name, left, right in (("West", -3, 12.5), ("East", 12.5, 28)):
        polygons = [shapely.geometry.mapping(shapely.box(left, -3, right, 3))["coordinates"]]
        site.floors.get().zones.create(name=name, polygons=polygons)
    site.tracking = "on"
    site.save()
    return site


def configure(site, **settings):
    call_command("site", site.slug, *(f"--set={name}={value}" for name, value in settings.items()))
    site.refresh_from_db()
    # A key brings its site as it was up to two seconds ago.
    keys._cache.clear()


class Phones:
    """Sends scans over HTTP, on a clock that starts ten minutes ago."""

    def __init__(self, client):
        self.client, self.clock = client, timezone.now().replace(microsecond=0) - timedelta(minutes=10)

    def post(self, point, **body):
        return self.client.post(f"{API}/locate", {"scans": [scan_at(point)], **body}, "application/json")

    def stand(self, device, point, scans=1):
        """The last answer to scans that are 5 s apart."""
        for _ in range(scans):
            self.clock += timedelta(seconds=5)
            response = self.post(point, device=device, time=self.clock.isoformat())
            assert response.status_code == 200, response.content
        return response.json()
