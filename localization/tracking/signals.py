from django.dispatch import Signal

# Sent with `site` and `events`, inside the transaction that stores them. Each event comes once.
recorded = Signal()
# Sent with `site` and `device`, inside the transaction that deletes its positions. None stands for every device.
# `expired` is true where nobody asked for it, and the device's last position has only grown too old.
forgetting = Signal()
