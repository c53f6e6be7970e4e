from guideline.engine.layout import FloorLayout as FloorLayout

CHECK_VISITS = 0
