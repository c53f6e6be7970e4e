"""What processes share about live devices, away from the database, whose writers a locate call must never wait for."""

from functools import cache

from django.conf import settings
from django.utils.crypto import salted_hmac

from localization.tracking.store.base import Store, StoreDown

__all__ = ["Store", "StoreDown", "shared"]


@cache
def shared() -> Store:
    if settings.REDIS_URL:
        from localization.tracking.store.in_redis import RedisStore

        # Several installations may use one Redis.
        return RedisStore(settings.REDIS_URL, f"invrss:{salted_hmac('tracking', '').hexdigest()[:12]}")
    from localization.tracking.store.in_sqlite import SQLiteStore

    return SQLiteStore(settings.DATA_DIR / "tracking.sqlite3")
