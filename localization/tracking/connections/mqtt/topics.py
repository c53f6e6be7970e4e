"""Names in topics."""

from urllib.parse import quote


def topic(start: str, *names: str | None) -> str:
    """Each name stays one level, and no wildcard. Brokers also drop a client that sends a control character."""
    levels = (
        "".join(each if each.isprintable() and each not in "/+#%" else quote(each, safe="") for each in name or "")
        for name in names
    )
    return "/".join([start, *levels])
