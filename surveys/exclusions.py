"""Sources that radio maps leave out."""

import re
from collections.abc import Callable, Collection
from fnmatch import translate

from django.db import transaction
from django.db.models import Q, QuerySet, Value
from django.db.models.functions import Replace

from invrss_site.accounts import audit
from surveys.changes import site_changed
from surveys.labels import source_label
from surveys.models import Site, Source


def excluded_sources(site: Site) -> list[Source]:
    """The sources that radio maps leave out: those ticked one by one, and those whose BSSID or SSID fits a pattern."""
    if not site.excluded_patterns.strip():
        return list(site.sources.filter(excluded=True))
    fits = fits_patterns(site)
    return [source for source in site.sources.all() if source.excluded or fits(source.label, source.ssid)]


def fits_patterns(site: Site) -> Callable[[str, str], bool]:
    """Tells from a source's label and network name whether one of the site's patterns excludes it."""
    lines = [line.strip() for line in site.excluded_patterns.splitlines() if line.strip()]
    # Only * and ? are wildcards: brackets are common in network names.
    by_name = re.compile("|".join(translate(line.replace("[", "[[]")) for line in lines), re.IGNORECASE)
    bssids = (source_label(line).replace("-", ":").replace("[", "[[]") for line in lines)
    by_bssid = re.compile("|".join(map(translate, bssids)), re.IGNORECASE)
    return lambda label, ssid: bool(
        lines and (by_bssid.match(label) or by_name.match(label) or (ssid and by_name.match(ssid)))
    )


@transaction.atomic
def tick_sources(site: Site, touched: Collection[int], ticked: Collection[int], actor: object) -> None:
    """Of the sources `touched`, exclude the `ticked` and take the others back. Both are source numbers."""
    for excluded, verb in ((True, "Excluded"), (False, "Took back")):
        numbers = [number for number in touched if (number in ticked) == excluded]
        changing = site.sources.filter(number__in=numbers, excluded=not excluded)
        if labels := list(changing.values_list("label", flat=True)):
            changing.update(excluded=excluded)
            audit.record(site, actor, f"{verb} the sources {', '.join(labels)}")
            site_changed(site)


@transaction.atomic
def set_patterns(site: Site, patterns: str, actor: object) -> None:
    lines = [line.strip() for line in patterns.splitlines() if line.strip()]
    before, site.excluded_patterns = site.excluded_patterns.splitlines(), "\n".join(lines)
    if lines == before:
        return
    site.save(update_fields=["excluded_patterns"])
    old, new = (", ".join(each) or "none" for each in (before, lines))
    audit.record(site, actor, f"Changed the patterns of excluded sources from {old} to {new}")
    site_changed(site)


def search_sources(site: Site, text: str) -> QuerySet[Source]:
    """Sources by part of their network name, access point or BSSID, however that is spelled."""
    text = text.replace("\0", "").strip()[:100]
    digits = re.sub(r"[-:. ]", "", text) or text
    sources = site.sources.alias(digits=Replace("label", Value(":")))
    return sources.filter(
        Q(label__icontains=text)
        | Q(digits__icontains=digits)
        | Q(ssid__icontains=text)
        | Q(access_point__name__icontains=text)
    )
