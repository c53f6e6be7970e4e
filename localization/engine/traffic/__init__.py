"""Learning from unlabelled live scans: what is kept of them, what they show, and the map that follows."""
