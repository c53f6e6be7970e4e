"""Written by `python -m benchmarks.tracking --fit`. `motion.py` and `places.py` say what each means."""

MOTION = {
    "moving": {"one": 0.487, "spread": -0.532, "onward": 0.479, "pause": 0.981, "leap": 0.303},
    "gain": {"one": 0.621, "reach": 0.582, "width": 0.33},
    "radius": {
        "one": 0.138,
        "width": 0.224,
        "spread": -0.193,
        "change": 0.056,
        "usual_change": -0.017,
        "poor": -0.031,
        "window": -0.047,
        "brisk": 0.241,
    },
    "candidates": {"one": 0.602},
    "sources": {"one": 0.292, "poor": 0.551},
}
HOLDING = {
    "least_share": 0.0112,
    "most_lead": 7.03,
    "first_lead": 0.893,
    "lead_by_change": 4.31,
    "ordinary_change_db": 4.45,
    "fading_s": 208.0,
}
