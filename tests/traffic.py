"""The simulated corridor after some of its access points were replaced."""

import numpy as np

from surveys.scans import Scans
from tests.corridor import SOURCES, corridor

NEW = {label: label.replace("02:", "06:", 1) for label in SOURCES[1::3]}
HOTSPOT = "0e:00:00:00:00:77"


def refitted(day, scans=20, **options):
    return corridor(day, scans=scans, **options).rename_sources(NEW)


def with_source(scans, label, levels):
    return Scans.from_matrix(np.column_stack([scans.matrix(), levels]), [*scans.sources, label], **scans.columns)
