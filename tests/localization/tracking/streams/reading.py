import json


def parse(lines):
    """The events that a browser's EventSource would dispatch, by the HTML standard's rules, with its last id."""
    kind, data, last_id = "", [], ""
    for line in lines:
        field, _, value = line.partition(":")
        value = value.removeprefix(" ")
        if not line:
            if data:
                yield {"event": kind or "message", "last_id": last_id, **json.loads("\n".join(data))}
            kind, data = "", []
        elif field == "event":
            kind = value
        elif field == "data":
            data.append(value)
        elif field == "id":
            last_id = value
