"""Learning from live scans: gathering → waiting → steps → lessons, which the pipeline makes into a map."""
