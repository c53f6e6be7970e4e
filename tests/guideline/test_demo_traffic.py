import time

import numpy as np
import pytest

from guideline import demo, demo_traffic
from guideline.engine import demo_walkers
from invrss_site.jobs.models import Job
from localization.tracking import reading
from localization.tracking.models import Position
from tests.surveying import settle


@pytest.mark.parametrize("make", [demo_walkers.office, demo_walkers.clinic])
def test_walkers_keep_to_a_walking_pace_and_reach_every_floor(make):
    building = make()
    places = demo_walkers.Walkers(building).places(1.7e9 + np.arange(20_000.0))
    assert np.hypot(*np.diff(places[..., 1:], axis=0).T).max() < demo_walkers.PACE_M_S + 1e-3
    assert set(places[..., 0].ravel()) == set(range(len(building.rooms)))


def test_the_demos_devices_are_tracked_near_where_they_walk_and_on_no_real_site(site, monkeypatch):
    monkeypatch.setattr(demo_traffic, "HISTORY_S", 60)
    site.slug, site.tracking = demo.SLUG, "on"
    site.save()
    clinic, now = demo.demo_site(demo.CLINIC_SLUG), float(round(time.time()))
    traffic = demo_traffic.DemoTraffic()
    traffic.step(now - 20)
    demo.add_clinic(clinic, lambda *_: None)
    settle()
    jobs = Job.objects.count()
    traffic.step(now - 9)
    traffic.step(now - 6)
    reading.catch_up(clinic)
    # A restart goes on from where it stopped.
    demo_traffic.DemoTraffic().step(now)

    walkers, devices = traffic.walkers[demo.CLINIC_SLUG], reading.devices(clinic)
    assert len(devices) == 7 and all(each["present"] and "Simulated" in each["device"] for each in devices)
    taken = list(Position.objects.values_list("time", "device"))
    assert len({moment for moment, _ in taken}) == 23 and len(set(taken)) == len(taken)
    assert Job.objects.count() == jobs and not site.devices.exists()
    errors = []
    for number, name in enumerate(walkers.building.devices):
        times, *found = zip(*Position.objects.filter(device__name=name).values_list("time", "x", "y"), strict=True)
        true = walkers.places(np.array([each.timestamp() for each in times]))[:, number, 1:]
        errors += np.hypot(*(true.T - found)).tolist()
    assert 0 < np.mean(errors) < 6
