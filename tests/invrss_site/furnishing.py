"""A site that has one of everything that a URL can name."""

from io import BytesIO

from django.contrib.auth.models import User
from django.utils import timezone
from PIL import Image

from guideline import scenarios
from guideline.engine.brief import PlanInputs
from invrss_site.accounts import membership, passwords
from invrss_site.accounts.keys import create_key
from invrss_site.jobs.models import Job
from surveys import plans
from tests.corridor import POINTS, corridor
from tests.surveying import run_jobs, upload


def furnish(site, word="Plain"):
    """The value of each URL parameter. Whatever has a name has `word` in it."""
    points = {name: f"{word} {name}" for name in POINTS}

    def survey(day, purpose):
        scans = corridor(day, floor=word, noise=3)
        return upload(site, scans.with_columns(point=[*map(points.get, scans.point)]), purpose=purpose, name=word)

    survey("2024-03-01", "calibration")
    check = survey("2024-03-08", "check")
    survey("2024-03-10", "calibration")
    survey("2024-03-15", "check")
    run_jobs()

    floor = site.floors.get()
    Image.new("RGB", (40, 30)).save(picture := BytesIO(), "PNG")
    plans.set_plan(floor, picture.getvalue())
    user = User.objects.create_user(f"{word}-member-of-{site.slug}")
    create_key(site, "read", "test", word)
    estimate = {"point": points["Lab"], "floor": word, "x": 10.0, "y": 0.0, "radius_m": 2.0}
    site.tracking = "on"
    site.save()
    device = site.devices.create(name=f"{word} phone of {site.slug}")
    device.positions.create(time=timezone.now(), floor=floor, zone=word, point=points["Lab"], x=10, y=0, radius_m=2)
    *_, uidb64, _ = passwords.reset_path(user).split("/")
    return {
        "slug": site.slug,
        "token": membership.invite(site, "viewer", f"{word}@example.org", user),
        "uidb64": uidb64,
        "user_id": user.pk,
        "batch": check.uploads.get().batch,
        "access_point_id": floor.access_points.create(name=word, x=1, y=1).pk,
        "alert_id": site.alerts.create(kind="below-target", message=word).pk,
        "device": device.name,
        "family": site.slug,
        "floor_id": floor.pk,
        "invitation_id": site.invitations.get().pk,
        "job_id": Job.objects.create(site_id=site.pk, kind="refresh_site", title=word, state="failed").pk,
        "key_id": site.keys.last().pk,
        "map_id": site.maps.first().pk,
        "member_id": site.memberships.create(user=user, role="viewer").pk,
        "point_id": floor.points.first().pk,
        "request_id": site.robot_requests.create(user=word, estimate=estimate, located_at=timezone.now()).pk,
        "scenario_id": scenarios.create(floor, word, PlanInputs([[0, 0], [12, 0], [12, 8], [0, 8]])).pk,
        "session_id": check.pk,
        "upload_id": check.uploads.get().pk,
    }
