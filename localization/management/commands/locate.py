from argparse import ArgumentParser
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from invrss_site import commands
from localization.engine.locators import make_locator
from localization.engine.radio_map import build_map
from localization.engine.tracking.replaying import ASSUMED_SECONDS, devices_in, follow_all
from localization.engine.whereabouts import Answer, Whereabouts
from localization.management.file_commands import SiteFiles, add_map_flags, settings_from_flags
from surveys.places.zones import ZoneMap


class Command(commands.Command):
    help = "Locates each scan of a file, and prints one JSON answer a line. Needs no database."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--scans", required=True, type=Path, metavar="PATH")
        parser.add_argument("--track", action="store_true", help="follow each device, in order of time")
        add_map_flags(parser)

    def handle(self, *args: Any, calibration: list[Path], scans: Path, method: str, **options: Any) -> None:
        files = SiteFiles(options, self.note)
        samples, queries = files.calibration(calibration), files.queries(scans)
        fingerprints = files.learned(samples, build_map(samples), options["learn"])
        locator = make_locator(fingerprints, method, settings_from_flags(options))
        whereabouts = Whereabouts(files.floors, ZoneMap())
        answers: Iterable[Answer]
        if options["track"]:
            if np.isnat(queries.time).any():
                self.note(f"{scans.name}: A scan with no time counts as {ASSUMED_SECONDS:g} s after the one before.")
            answers = follow_all(queries, devices_in(queries), locator, whereabouts)
        else:
            answers = map(whereabouts.describe, locator.locate_all(queries).as_dicts())
        for answer in answers:
            self.stdout.write(orjson.dumps(answer | {"map": None}).decode())
