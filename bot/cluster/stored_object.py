"""Read-modify-write of an object in which the bot keeps its own state: a Lease or a ConfigMap."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import msgspec

from bot.cluster.api import CALL_SECONDS, Api
from bot.cluster.errors import Conflict, NotFound

Manifest = dict[str, Any]  # untyped, so that a write keeps the fields that others have set
LEASES = "/apis/coordination.k8s.io/v1/namespaces/{namespace}/leases"
CONFIG_MAPS = "/api/v1/namespaces/{namespace}/configmaps"


@dataclass(frozen=True)
class StoredObject:
    """One object in the bot's namespace. The first write creates it."""

    api: Api
    collection: str  # LEASES or CONFIG_MAPS
    name: str
    timeout: float = CALL_SECONDS
    labels: Mapping[str, str] = field(default_factory=dict)  # set on creation

    def __str__(self) -> str:
        return f"{self.api.namespace}/{self.name}"

    def read(self) -> Manifest:
        """The object, or only its name and labels if it does not exist yet."""
        try:
            found: Manifest = msgspec.json.decode(self._call("GET", f"/{self.name}"))
        except NotFound:
            return {"metadata": {"name": self.name, "labels": dict(self.labels)}}
        return found

    def update(self, modify: Callable[[Manifest], Manifest | None], attempts: int = 1) -> bool:
        """Reads the object and writes what `modify` returns; None means no write. Returns whether it wrote.

        If someone else writes in between, it starts again, and raises Conflict after the last attempt.
        """
        while (modified := modify(self.read())) is not None:
            try:
                self._write(modified)
                return True
            except Conflict:
                attempts -= 1
                if attempts <= 0:
                    raise
        return False

    def _write(self, manifest: Manifest) -> None:
        if "resourceVersion" not in manifest["metadata"]:
            self._call("POST", "", manifest)
            return
        try:
            self._call("PUT", f"/{self.name}", manifest)
        except NotFound as error:  # deleted since it was read
            raise Conflict(str(error), error.status) from error

    def _call(self, method: str, suffix: str, body: Manifest | None = None) -> bytes:
        path = self.collection.format(namespace=self.api.namespace) + suffix
        return self.api.call(method, path, body=body, timeout=self.timeout)
