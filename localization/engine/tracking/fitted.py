"""Written by `python -m benchmarks.tracking --fit`. `motion.py` and `places.py` say what each means."""

MOTION = {
    "moving": {"one": 0.374, "spread": -0.557, "onward": 0.352, "pause": 1.12, "leap": 0.151},
    "gain": {"reach": 0.723, "width": 0.206},
    "radius": {"one": 0.188, "width": 0.2, "spread": 0.0, "window": -0.368, "brisk": 0.184, "lag": 0.345},
    "candidates": {"one": 0.396},
    "sources": {"one": 0.317, "poor": 0.407},
}
HOLDING = {
    "least_share": 0.000505,
    "most_lead": 6.29,
    "first_lead": 0.566,
    "lead_by_change": 2.04,
    "ordinary_change_db": 4.34,
    "fading_s": 109.0,
}
