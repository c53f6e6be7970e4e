"""From a scenario to the floor: what would change, doing and undoing it, the installer's sheet, and the outcome."""
