"""A ReadWriteOnce disk attaches to one node at a time. The scheduler ignores that, so a pod may never start."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import islice

from bot.forecast.scenario import Scenario
from bot.inventory.owners import pods_of, workload_of
from bot.model.csi import Attachment
from bot.model.evidence import Evidence
from bot.model.forecast import Drain, Loss
from bot.model.kinds import Kind, Ref
from bot.model.node import HOSTNAME
from bot.model.pod import Pod, PodSpec
from bot.model.sentences import Text, mention, sentence
from bot.model.snapshot import Snapshot
from bot.model.storage import MIGRATED_DRIVERS, Pvc, StorageClass, Volume
from bot.model.workloads import Deployment
from bot.simulation.applying import Update
from bot.simulation.controllers.deployment import allowance

_ONE_NODE = {"ReadWriteOnce", "ReadWriteOncePod"}


class AboutDisk(Evidence, frozen=True):
    workload: Ref
    claim: Ref

    def about(self, text: str) -> Text:
        return sentence(text, name=mention(self.workload), claim=mention(self.claim))


class DiskIsShared(AboutDisk, frozen=True):
    def describe(self) -> Text:
        return self.about(
            "A pod of {name} would share the ReadWriteOnce claim {claim} with another pod, "
            "and cannot start unless both land on one node."
        )


class RolloutHoldsDisk(AboutDisk, frozen=True):
    def describe(self) -> Text:
        return self.about(
            "The old pod of {name} keeps the ReadWriteOnce claim {claim} until the new one is Ready, "
            "so the rollout stalls unless both are on one node. The strategy Recreate avoids that."
        )


class DeadNodeHoldsDisk(AboutDisk, frozen=True):
    def describe(self) -> Text:
        return self.about(
            "The new pod of {name} cannot start until the claim {claim} is detached from the dead node, "
            "which may wait until that node is deleted or marked out of service."
        )


def disks_in_doubt(scenario: Scenario) -> Iterator[AboutDisk]:
    if scenario.snapshot.objects.get(Kind.PVC):
        yield from _of_moving_pods(scenario)
        for update in scenario.updates:
            yield from _of_update(update, scenario)


def _of_moving_pods(scenario: Scenario) -> Iterator[AboutDisk]:
    """Pods that share a disk now are on one node, so they all move."""
    users: dict[tuple[str, str], list[tuple[Ref, Pod]]] = defaultdict(list)
    for workload, pods in scenario.moving.items():
        for pod in pods if pods and pods[0].spec.volumes else ():
            for name in _claims(pod.spec):
                users[pod.namespace, name].append((workload, pod))
    snapshot, is_loss = scenario.snapshot, isinstance(scenario.operation, Loss)
    closed = set(scenario.nodes) if isinstance(scenario.operation, Drain) else set()
    for (namespace, name), own in users.items():
        workload, pod = own[0]
        claim = Ref(Kind.PVC, namespace, name)
        if is_loss and workload.known is not Kind.STATEFUL_SET and pod.controller:
            yield from [DeadNodeHoldsDisk(workload, claim)] if _attaches_once(claim, snapshot) else ()
        elif not is_loss and len(own) > 1 and _may_part(claim, pod.spec, closed, snapshot):
            yield DiskIsShared(workload, claim)


def _of_update(update: Update, scenario: Scenario) -> Iterator[AboutDisk]:
    owner, snapshot, spec = update.owner, scenario.snapshot, update.owner.spec.template.spec
    own = [pod for pod in pods_of(owner.ref, snapshot) if not pod.finished] if _claims(spec) else []
    if not owner.desired or not (update.template_hash or owner.desired > len(own)):
        return
    overlaps = isinstance(owner, Deployment) and owner.spec.strategy.type != "Recreate" and not allowance(owner)[1]
    per_pod = {each.metadata.name for each in owner.spec.volume_claim_templates}
    for name in _claims(spec, per_pod):
        if not _may_part(claim := Ref(Kind.PVC, owner.namespace, name), spec, (), snapshot):
            continue
        pods = snapshot.objects_in(Pod, owner.namespace).values()
        users = {workload_of(pod, snapshot) for pod in pods if pod.holds_room and name in pod.pvc_names}
        arriving = (each.owner for each in scenario.updates if each.owner.namespace == owner.namespace)
        for other in arriving:
            (users.add if other.desired and name in _claims(other.spec.template.spec) else users.discard)(other.ref)
        if owner.desired > 1 or users - {owner.ref}:
            yield DiskIsShared(owner.ref, claim)
        elif overlaps and any(pod.holds_room and name in pod.pvc_names for pod in own):
            yield RolloutHoldsDisk(owner.ref, claim)


def _claims(spec: PodSpec, but_for: Collection[str] = ()) -> list[str]:
    sources = (volume.persistent_volume_claim for volume in spec.volumes if volume.name not in but_for)
    return list(dict.fromkeys(source.claim_name for source in sources if source))


def _may_part(claim: Ref, spec: PodSpec, closed: Collection[str], snapshot: Snapshot) -> bool:
    """Whether two pods could land on two nodes, of which only one gets the disk."""
    if not _attaches_once(claim, snapshot) or any(term.topology_key == HOSTNAME for term in spec.required_affinity):
        return False
    pvc = snapshot.get(Pvc, claim.namespace, claim.name)
    volume = pvc and snapshot.get(Volume, "", pvc.spec.volume_name)
    terms = volume.node_terms if volume else ()
    nodes = (node for node in snapshot.nodes.values() if node.name not in closed)
    reached = (node for node in nodes if not terms or any(term.matches(node.labels, node.name) for term in terms))
    return len(list(islice((node for node in reached if spec.selects(node.labels, node.name)), 2))) > 1


def _attaches_once(claim: Ref, snapshot: Snapshot) -> bool:
    pvc = snapshot.get(Pvc, claim.namespace, claim.name)
    if not pvc or not set(pvc.spec.access_modes) <= _ONE_NODE:
        return False
    if volume := snapshot.get(Volume, "", pvc.spec.volume_name):
        driver = volume.handle[0] if volume.handle else ""
    else:
        classes = snapshot.every(StorageClass)
        own = (each for each in classes if (each.is_default if pvc.class_name is None else each.name == pvc.class_name))
        driver = next((each.driver for each in own), "")
    return driver in snapshot.derived(_attaching_drivers)


def _attaching_drivers(snapshot: Snapshot) -> set[str]:
    """A driver of shared files attaches nothing, whatever the claim's mode."""
    return {*MIGRATED_DRIVERS.values(), *(each.spec.attacher for each in snapshot.every(Attachment))}
