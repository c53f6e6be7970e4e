"""The format of every log line, which keeps secrets out of it whoever wrote the message."""

import logging
import re

SECRETS = re.compile(
    r"(?<=invrss[0-9a-f]{6})[0-9a-f]{34}"  # an API key, past the start that the keys page shows
    r"|(?:(?<=/location/)|(?<=/locations/)|(?<=/by_location/))\S+"  # a FIND3 family, which is a key or a code
    r"|(?:(?<=/location_basic/)|(?<=/api/v1/devices/))\S+"
    r"|(?<=/join/)[\w-]+"  # an invitation
    r"|(?<=/reset/)[\w-]+/[\w-]+"  # a password link
    r"|(?<=://)[^/\s@:]*:[^/\s]+(?=@)"  # the password in a server's address
    r"|(?<=Failing row contains ).*|(?<=CONTEXT:  COPY ).*",  # PostgreSQL quotes the scan that it refuses
    re.IGNORECASE,
)


class Formatter(logging.Formatter):
    def __init__(self) -> None:
        super().__init__("{asctime} {levelname} {name}: {message}", style="{")

    def format(self, record: logging.LogRecord) -> str:
        return SECRETS.sub("***", super().format(record))
