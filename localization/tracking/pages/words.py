"""Times and counts in words."""

from datetime import datetime

from django.utils import dateformat, timezone


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "–"
    if seconds < 89.5:
        return f"{seconds:.0f} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return " ".join(f"{count:,} {unit}" for count, unit in ((hours, "h"), (minutes, "min")) if count)


def moment(time: datetime) -> str:
    return dateformat.format(timezone.localtime(time), "j M Y, H:i:s")


def devices_are(count: int) -> str:
    return "No device is" if not count else "1 device is" if count == 1 else f"{count:,} devices are"
