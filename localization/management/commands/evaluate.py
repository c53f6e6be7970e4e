from argparse import ArgumentParser
from pathlib import Path
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from invrss_site import commands
from invrss_site.errors import InputError
from localization.engine.evaluating import self_test
from localization.engine.locators import make_locator
from localization.engine.radio_map import build_map
from localization.engine.scoring import TARGET_M, score
from localization.management.file_commands import SiteFiles, add_map_flags, positive, settings_from_flags
from surveys.copies import unseen
from surveys.scans import Scans

LINES = {
    "mean_error_m": "Mean error: {0:.2f} m",
    "median_error_m": "Median error: {0:.2f} m",
    "p90_error_m": "Nine in ten within: {0:.2f} m",
    "within": "On the right floor and within {target:g} m: {0:.1%}",
    "right_floor": "On the right floor: {0:.1%}",
    "radius_holds": "Inside the stated radius: {0:.1%}",
    "success": "At the right point: {0:.1%} of the {scans:,} scans taken at points",
}


class Command(commands.Command):
    help = "Measures how well a calibration locates: on checks, or else on parts of itself. Needs no database."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--check", default=[], nargs="+", action="extend", type=Path, metavar="PATH")
        parser.add_argument("--target-m", type=positive, default=TARGET_M, help="how far off still counts as within")
        parser.add_argument("--json", action="store_true")
        add_map_flags(parser)

    def handle(self, *args: Any, calibration: list[Path], check: list[Path], method: str, **options: Any) -> None:
        if not check and method != "graded":
            raise InputError("Only graded can be estimated from the calibration alone. Give --check for other methods.")
        if options["learn"] and not check:
            raise InputError("Only a check can measure what was learned. Give --check too.")
        files = SiteFiles(options, self.note)
        samples = files.calibration(calibration)
        fingerprints = files.learned(samples, build_map(samples, thorough=not check), options["learn"])
        if check:
            checks = self.scorable(files.checks(check), samples, np.concatenate(files.traffic))
            locator = make_locator(fingerprints, method, settings_from_flags(options))
            outcomes = score(fingerprints, checks, locator.locate_all(checks))
            heading = f"Measured on {len(checks):,} check scans."
        else:
            checks, outcomes = self_test(fingerprints)
            if not len(checks):
                raise InputError("The calibration is too small to test itself. Give --check, or survey more.")
            heading = f"Estimated from the calibration alone, by leaving out {len(checks):,} of its scans in turn."
        figures = outcomes.full_summary(options["target_m"]).accuracy()
        if options["json"]:
            self.stdout.write(orjson.dumps(figures | {"method": method, "estimated": not check}).decode())
            return
        self.stdout.write(heading)
        for name, line in LINES.items():
            if figures[name] is not None and (name != "right_floor" or len(set(fingerprints.floor)) > 1):
                self.stdout.write(line.format(figures[name], target=options["target_m"], scans=figures["scans"]))

    def scorable(self, checks: Scans, calibration: Scans, traffic: NDArray[np.uint64]) -> Scans:
        placed = checks.take((checks.point != "") | np.isfinite(checks.x))
        uncopied = unseen(placed, calibration)
        fresh = uncopied.take(~np.isin(uncopied.signatures(), traffic))
        for left_out, why in (
            (len(checks) - len(placed), "have no point or position"),
            (len(placed) - len(uncopied), "are copies of calibration scans"),
            (len(uncopied) - len(fresh), "were learned from"),
        ):
            if left_out and not len(fresh):
                raise InputError(f"Nothing can be scored: the check's scans {why}.")
            if left_out:
                self.note(f"Left out {left_out:,} check scans that {why}.")
        return fresh
