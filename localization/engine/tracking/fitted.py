"""Written by `python -m benchmarks.tracking --fit`. `motion.py` and `places.py` say what each means."""

MOTION = {
    "moving": {"one": 0.433, "spread": -0.837, "onward": 0.272, "pause": 1.223, "leap": 0.157},
    "gain": {"reach": 0.797, "width": 0.517},
    "radius": {"one": 0.179, "width": 0.2, "spread": 0.0, "window": -0.346, "brisk": 0.151, "lag": 0.306},
    "candidates": {"one": 0.482},
    "sources": {"one": 0.298, "poor": 0.535},
}
HOLDING = {
    "least_share": 0.000505,
    "most_lead": 6.29,
    "first_lead": 0.566,
    "lead_by_change": 2.04,
    "ordinary_change_db": 4.34,
    "fading_s": 109.0,
}
