import pytest

from tests.localization.tracking.helpers import Phones, track


@pytest.fixture
def tracked(site):
    """The corridor with tracking on, and the zones West (Lobby to Lab) and East (Office to Store)."""
    return track(site)


@pytest.fixture
def phones(tracked, keyed):
    return Phones(keyed("locate"))
