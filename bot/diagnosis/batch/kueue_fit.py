"""Whether a ClusterQueue could ever take a Workload, and what it is short of now."""

from collections import Counter
from collections.abc import Iterator

from msgspec import Struct

from bot.diagnosis.batch.kueue_faults import NoFlavorSuits, ResourceNotCovered
from bot.diagnosis.batch.verdict import AboveMaximum, Stop, WaitsForQuota, quoted
from bot.inventory.kueue_quota import allowance, least_requests, mismatch
from bot.model.kueue import ClusterQueue, KueueWorkload, ResourceFlavor
from bot.model.snapshot import Snapshot
from bot.signals.kueue import read_kueue_message


class _Need(Struct, frozen=True):
    """What one set of pods asks of one resource group. A single flavor must give all of it."""

    asked: dict[str, int]
    flavors: tuple[str, ...]  # those that suit the pods
    unsuited: tuple[str, ...]  # a phrase on each of the others


def refusal_of(workload: KueueWorkload) -> str:
    """Kueue's latest message on why it has no quota, or ""."""
    status = workload.status
    said = status.condition("QuotaReserved") or status.condition("Admitted")
    return said.message if said and said.status == "False" else ""


def fit(workload: KueueWorkload, queue: ClusterQueue, snapshot: Snapshot) -> Stop | WaitsForQuota | None:
    """None if the queue has room for it."""
    message = refusal_of(workload)
    said, groups = read_kueue_message(message), queue.spec.resource_groups
    # Only Kueue can tell that a resource counts, since its config may have it ignore some.
    if said.uncovered and not any(said.uncovered in group.covered_resources for group in groups):
        return ResourceNotCovered(queue.ref, said.uncovered)
    short = None
    for need in _needs(workload, queue, snapshot):
        if not need.flavors:
            return NoFlavorSuits(queue.ref, need.unsuited)
        excess = {flavor: _above_maximum(need, flavor, queue, snapshot) for flavor in need.flavors}
        possible = [flavor for flavor, above in excess.items() if not above]
        if not possible:
            return max(filter(None, excess.values()), key=lambda above: above.most / above.asked)
        waits = [_short_of(need, flavor, queue, snapshot) for flavor in possible]
        short = short or (waits[0] if all(waits) else None)
    # Kueue may name only the flavors that it tried last, so its word is final only if it rules out a whole group.
    whole = (said.ruled_out >= {flavor.name for flavor in group.flavors} for group in groups)
    if said.ruled_out and not said.busy and any(whole):
        return NoFlavorSuits(queue.ref, (f"Kueue says {quoted(message)}",))
    return short


def _needs(workload: KueueWorkload, queue: ClusterQueue, snapshot: Snapshot) -> Iterator[_Need]:
    """Sets of pods that can use only one flavor, and the same one, are added up."""
    sets = [(each.template.spec, least_requests(workload, each)) for each in workload.spec.pod_sets]
    for group in queue.spec.resource_groups:
        flavors = {each.name: snapshot.get(ResourceFlavor, "", each.name) for each in group.flavors}
        together: dict[str, Counter[str]] = {}
        for spec, requests in sets if flavors else ():
            if asked := {name: requests[name] for name in group.covered_resources if name in requests}:
                against = {name: mismatch(spec, flavor) if flavor else "" for name, flavor in flavors.items()}
                suited = tuple(name for name, why in against.items() if not why)
                if len(suited) == 1:
                    together.setdefault(suited[0], Counter()).update(asked)
                else:
                    yield _Need(asked, suited, tuple(f"{name} {why}" for name, why in against.items() if why))
        yield from (_Need(asked, (flavor,), ()) for flavor, asked in together.items())


def _above_maximum(need: _Need, flavor: str, queue: ClusterQueue, snapshot: Snapshot) -> AboveMaximum | None:
    for resource, asked in need.asked.items():
        if asked > (most := allowance(queue, flavor, resource, snapshot).most):
            return AboveMaximum(queue.ref, resource, asked, int(most), flavor, bool(queue.parent))
    return None


def _short_of(need: _Need, flavor: str, queue: ClusterQueue, snapshot: Snapshot) -> WaitsForQuota | None:
    for resource, asked in need.asked.items():
        if asked > (free := allowance(queue, flavor, resource, snapshot).free):
            return WaitsForQuota(queue.ref, resource, asked, int(free), flavor)
    return None
