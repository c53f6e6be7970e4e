"""Tells the rest of the product that a site's data has changed."""

from collections.abc import Sequence

from django.db.models import F, QuerySet
from django.dispatch import Signal

from surveys.models import Scan, Session, Site

# Sent with `site`, inside the transaction that changes it. Receivers queue the work that follows.
changed = Signal()
# Sent with `sessions` once that work is done. Receivers return lines that say what became of them.
imported = Signal()
# Sent with `floor` and a `Stretch`, inside the transaction that corrects the scale of its plan.
# `carry` says that the surveyed positions have moved too.
rescaled = Signal()


def site_changed(site: Site) -> None:
    changed.send(Site, site=site)


def scans_changed(site: Site, scans: QuerySet[Scan]) -> None:
    """Call in the transaction that relabels or excludes these scans, or moves, renames or removes their points."""
    Session.objects.filter(pk__in=scans.values("session")).update(revision=F("revision") + 1)
    site_changed(site)


def outcome_of(sessions: Sequence[Session]) -> list[str]:
    return [line for _, lines in imported.send(Session, sessions=sessions) for line in lines or ()]
