"""The constants of learning from traffic. `python -m benchmarks.traffic --fit` measures each against its neighbours."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Thresholds:
    # A point keeps this many scans of traffic for each of its surveyed ones, and one batch replaces at most this share.
    scans_per_surveyed: int = 10
    renewed_share: float = 0.25
    # A kept scan goes when this share of its readings are of sources that traffic no longer hears.
    outdated_share: float = 0.2
    # A source is judged once this many scans have heard it.
    fewest_readings: int = 10
    # A fixed source varies at one point by at most this deviation, and the point explains this share of its variance.
    steady_db: float = 6.0
    explained_share: float = 0.15
    # A source has drifted when its levels differ from the survey's by this mean, or by this root mean square.
    shift_db: float = 4.0
    moved_db: float = 9.0
    # Scans are placed at most this often, each time with the drift taken out that the last showed.
    placings: int = 4
    # A reading shows a change only where this share of its point's scans hear the source.
    reliable_share: float = 0.6
    # A point learns when traffic reaches this share of the places that sound like it,
    covered_share: float = 0.8
    # and this share of the readings around it come from new or drifted sources.
    changed_share: float = 0.12


THRESHOLDS = Thresholds()
