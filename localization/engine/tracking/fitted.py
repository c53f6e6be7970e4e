"""Written by `python -m benchmarks.tracking --fit`. `motion.py` and `places.py` say what each means."""

MOTION = {
    "forgetting": {
        "one": -1.04,
        "usual_radius": 0.736,
        "surprise": 0.493,
        "usual_step": 0.867,
        "spread": -2.019,
        "change": 0.817,
        "usual_change": -0.682,
        "turnover": 1.616,
        "window": -0.703,
        "onward": 1.028,
    },
    "gain": {
        "one": 1.241,
        "usual_radius": -0.691,
        "surprise": -0.045,
        "usual_step": 0.848,
        "spread": -1.138,
        "seconds": 0.908,
        "radius": 0.677,
    },
    "radius": {
        "one": 0.744,
        "radius": 0.034,
        "spread": 0.617,
        "change": 0.065,
        "usual_change": -0.299,
        "poor": 0.278,
        "window": -0.576,
    },
    "candidates": {"one": 0.619},
    "sources": {"one": 0.385, "poor": 0.847},
}
HOLDING = {
    "least_share": 0.000259,
    "most_lead": 9.1,
    "first_lead": 0.608,
    "lead_by_change": 2.18,
    "ordinary_change_db": 3.22,
    "fading_s": 154.0,
}
