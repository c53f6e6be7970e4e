"""What the commands share that work on files alone, with no database."""

from argparse import ArgumentParser
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from localization.engine.names import DEFAULT_METHOD, METHODS, Settings
from localization.engine.radio_map import Fingerprints
from localization.engine.traffic.learning import learn, learned_map
from surveys.copies import calibration_samples
from surveys.formats.options import add_option_flags, options_from_flags
from surveys.formats.reading import read_survey
from surveys.formats.survey import ReadOptions, check_importable, check_levels
from surveys.places.floor_facts import Floors
from surveys.placing import Place, Placement, place_survey, with_placement
from surveys.scans import Scans


def add_map_flags(parser: ArgumentParser) -> None:
    parser.add_argument("--calibration", required=True, nargs="+", action="extend", type=Path, metavar="PATH")
    about = "unlabelled scans to learn from first, file by file, as from live traffic"
    parser.add_argument("--learn", default=[], nargs="+", action="extend", type=Path, metavar="PATH", help=about)
    parser.add_argument("--method", choices=METHODS, default=DEFAULT_METHOD)
    margin = parser.add_mutually_exclusive_group()
    margin.add_argument("--margin-db", type=positive, default=Settings.margin_db, help="of the invariant methods")
    margin.add_argument("--margin-deviations", type=positive, help="the margin in standard deviations instead")
    add_option_flags(parser)


def settings_from_flags(options: dict[str, Any]) -> Settings:
    return Settings(margin_db=options["margin_db"], margin_deviations=options["margin_deviations"])


def positive(text: str) -> float:
    if not 0 < float(text) < 1000:
        raise ValueError(text)
    return float(text)


class SiteFiles:
    """Reads files as one site would import them: they share its floors, its points and its origin for degrees."""

    def __init__(self, options: dict[str, Any], note: Callable[[str], None]) -> None:
        self._reading, self._note = ReadOptions(**options_from_flags(options)), note
        self._known: dict[tuple[str, str], Place] = {}
        self.floors: Floors = {}
        # The signatures of the scans that `learned` has read.
        self.traffic = [np.zeros(0, np.uint64)]

    def calibration(self, paths: list[Path]) -> Scans:
        parts = []
        for number, path in enumerate(paths):
            placement = self._place(path, calibration=True)
            new = {pair: Place(*pair, *position) for pair, position in placement.positions.items()}
            self._known = new | self._known
            self.floors = with_placement(self.floors, placement)
            parts.append(placement.at_points().with_columns(session=number))
        return calibration_samples(Scans.concat(parts))

    def checks(self, paths: list[Path]) -> Scans:
        placed = (self._place(path, calibration=False).scans for path in paths)
        return Scans.concat([scans.with_columns(session=number) for number, scans in enumerate(placed)])

    def queries(self, path: Path) -> Scans:
        """Where and when these scans were taken plays no part, so only a doubt about their levels stops them."""
        survey = read_survey(path, replace(self._reading, point="unknown"))
        check_levels(path.name, survey)
        self._warn(path, survey.warnings)
        return survey.scans

    def learned(self, calibration: Scans, surveyed: Fingerprints, paths: list[Path]) -> Fingerprints:
        """The calibration's map, after the traffic in these files."""
        if not paths:
            return surveyed
        lesson = learn(surveyed, map(self._traffic, paths))
        self._note(lesson.outcome(len(surveyed.point)))
        return learned_map(calibration, surveyed, lesson)

    def _traffic(self, path: Path) -> Scans:
        scans = self.queries(path)
        self.traffic.append(scans.signatures())
        return scans

    def _place(self, path: Path, calibration: bool) -> Placement:
        survey = read_survey(path, self._reading)
        check_importable(path.name, survey)
        self._reading = replace(self._reading, origin=self._reading.origin or survey.origin)
        placement = place_survey(survey, calibration=calibration, floors=self.floors, known=list(self._known.values()))
        self._warn(path, survey.warnings + placement.warnings)
        return placement

    def _warn(self, path: Path, warnings: list[str]) -> None:
        for warning in warnings:
            self._note(f"{path.name}: {warning}")
