"""A WaitForFirstConsumer PVC can get a volume on no candidate. For faults of the PVC itself, see `unbound_pvcs`."""

from bot.diagnosis.analysis import NodeAnalysis
from bot.diagnosis.case import Details
from bot.diagnosis.causes.rule import CauseRule
from bot.diagnosis.unbound_pvcs import unsuitable_volumes
from bot.model.cause import Cause
from bot.model.evidence import Evidence, Facts
from bot.model.selectors import Requirement
from bot.model.storage import Pvc, StorageClass
from bot.model.words import listed
from bot.scheduling.plugins.volume_binding import BindingFailure, NoVolumeHere


class NoVolumeOnAnyNode(Evidence, frozen=True):
    pvc: Pvc
    failure: BindingFailure

    def describe(self) -> str:
        pvc = self.pvc
        if self.failure is BindingFailure.PROMISED:
            node = pvc.metadata.annotations.selected_node
            return f"The volume of its claim {pvc.name} is being made for {node}, which it cannot use."
        if self.failure is BindingFailure.TOPOLOGY:
            return f"The allowedTopologies of StorageClass {pvc.class_name} leave out every node that it can use."
        return f"Its claim {pvc.name} can get a volume on no node: {self.failure.value}."

    def runbook_tags(self) -> tuple[str, ...]:
        return ("no-volume" if self.failure is BindingFailure.NO_VOLUME else "no-place",)

    def runbook_facts(self) -> Facts:
        return {"claim": self.pvc.name}


class WaitsForFirstConsumer(Evidence, frozen=True):
    pvc: str
    storage_class: str

    def describe(self) -> str:
        return f"Claim {self.pvc} has class {self.storage_class}, which binds only once a node is chosen."


class AllowedTopologies(Evidence, frozen=True):
    rules: tuple[Requirement, ...]

    def describe(self) -> str:
        return f"It allows {listed(self.rules)}."


def _headline(analysis: NodeAnalysis) -> NoVolumeOnAnyNode:
    blocker = next(analysis.blockers(NoVolumeHere, analysis.closest))
    return NoVolumeOnAnyNode(blocker.pvc, blocker.failure)


def _details(analysis: NodeAnalysis) -> Details:
    found, snapshot = _headline(analysis), analysis.snapshot
    class_name = found.pvc.class_name or ""
    why: list[Evidence] = [WaitsForFirstConsumer(found.pvc.name, class_name)]
    if found.failure is BindingFailure.NO_VOLUME:
        why += unsuitable_volumes(found.pvc, snapshot)
    elif found.failure is BindingFailure.TOPOLOGY and (known := snapshot.get(StorageClass, "", class_name)):
        why.append(AllowedTopologies(tuple(known.topology_rules)))
    return Details(tuple(why))


RULE = CauseRule(Cause.VOLUME_UNBOUND, _headline, _details, shows_nodes=False)
