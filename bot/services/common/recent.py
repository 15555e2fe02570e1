"""A filter for duplicates, in one replica's memory."""

import threading
from collections import OrderedDict
from collections.abc import Hashable


class Recent:
    """Remembers the last `limit` keys, to detect duplicates."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._keys: OrderedDict[Hashable, None] = OrderedDict()
        self._lock = threading.Lock()

    def add(self, key: Hashable) -> bool:
        """False if it was there already."""
        with self._lock:
            if key in self._keys:
                return False
            self._keys[key] = None
            if len(self._keys) > self._limit:
                self._keys.popitem(last=False)
            return True
