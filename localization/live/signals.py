from django.dispatch import Signal

# Of the texts by which a locate call asks for a robot.
MAX_USER_LENGTH, MAX_REQUEST_LENGTH = 100, 500
MAX_DEVICE_LENGTH = 100

# Sent with `site`, `scans`, `device` and the scans' own `answer`, not yet described, where a site learns from traffic.
heard = Signal()
# Sent with those, `time`, `caller` and `served` for a scan that names its device. A receiver may return its answer.
named = Signal()
# Sent with `site`, `key`, the call's `body` and its `answer`. A receiver may add to the answer.
answered = Signal()
