"""The CSI drivers that are registered, by a CSIDriver or on any node."""

from bot.model.csi import CsiDriver, CsiNode
from bot.model.snapshot import Snapshot


def is_registered(driver: str, snapshot: Snapshot) -> bool:
    return driver in snapshot.objects_in(CsiDriver) or driver in registered_drivers(snapshot)


def registered_drivers(snapshot: Snapshot) -> frozenset[str]:
    return snapshot.derived(_find_registered)


def _find_registered(snapshot: Snapshot) -> frozenset[str]:
    on_nodes = (known.name for node in snapshot.every(CsiNode) for known in node.spec.drivers or ())
    return frozenset((*snapshot.objects_in(CsiDriver), *on_nodes))
