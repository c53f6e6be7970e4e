from types import SimpleNamespace

import pytest

from guideline.accepting import applying
from tests.guideline.accepting.plans import BETWEEN, GRID, last_week, scans_of
from tests.surveying import upload


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    """Plans are accepted a week ago, as a survey cannot be dated tomorrow."""
    monkeypatch.setattr(applying, "timezone", stopped := SimpleNamespace(now=last_week))
    return stopped


@pytest.fixture
def floor(site):
    return site.floors.create(name="1")


@pytest.fixture
def hall(site, floor):
    """The floor, calibrated at 32 points 3 m apart and checked between them."""
    upload(site, scans_of(GRID, -20, names=[f"H{number}" for number in range(len(GRID))]))
    upload(site, scans_of(BETWEEN, -10, scans=3), purpose="check")
    return floor
