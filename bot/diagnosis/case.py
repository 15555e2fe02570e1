"""The conclusion about some pods of one workload, with the analysis that the card and the fixes go on from."""

from collections.abc import Iterator
from datetime import datetime

from msgspec import Struct

from bot.diagnosis.analysis import NodeAnalysis
from bot.diagnosis.autoscaling import AutoscalerReport
from bot.diagnosis.unverifiable import Unverifiable
from bot.model.cause import AutoscalerState, Cause, Outlook
from bot.model.chain import Chain, Fault
from bot.model.change import FixKind
from bot.model.diagnosis import Root
from bot.model.evidence import E, Evidence, first_of
from bot.model.kinds import Ref
from bot.model.node import NodeInfo
from bot.model.pod import Pod
from bot.model.snapshot import Snapshot
from bot.model.workloads import Workload


class Details(Struct, frozen=True):
    """The evidence under a headline."""

    why: tuple[Evidence, ...] = ()
    more: tuple[Evidence, ...] = ()  # background, shown after the table of nodes


class Classification(Struct, frozen=True):
    cause: Cause
    outlook: Outlook | None
    headline: tuple[Evidence, ...]
    details: Details = Details()  # where the replay names the cause, these are costly, and left to the card
    others: tuple[Cause, ...] = ()
    root: Root | None = None
    analysis: NodeAnalysis | None = None
    replay_explains: bool = False  # the cause is the one that the analysis found
    unverifiable: Unverifiable | None = None
    autoscaler: AutoscalerReport | None = None
    since: datetime | None = None  # where there is no pod to tell


class Case(Struct, frozen=True):
    snapshot: Snapshot
    workload: Ref
    owner: Workload | None
    pods: tuple[Pod, ...]  # the first was classified, or one equivalent to it
    classification: Classification
    chain: Chain = Chain()

    @property
    def namespace(self) -> str:
        return self.workload.namespace

    @property
    def pod(self) -> Pod:
        return self.pods[0]

    @property
    def cause(self) -> Cause:
        return self.classification.cause

    @property
    def outlook(self) -> Outlook | None:
        return self.classification.outlook

    @property
    def causes(self) -> tuple[Cause, ...]:
        return tuple(dict.fromkeys((self.cause, *self.classification.others)))

    @property
    def autoscaler(self) -> AutoscalerState | None:
        report = self.classification.autoscaler
        return report.state if report else None

    @property
    def analysis(self) -> NodeAnalysis | None:
        """Only if the cause comes from it."""
        return self.classification.analysis if self.classification.replay_explains else None

    def selected_nodes(self) -> Iterator[NodeInfo]:
        """Those that match the pod's nodeSelector and required node affinity."""
        spec = self.pod.spec
        return (node for node in self.snapshot.nodes.values() if spec.selects(node.labels, node.name))

    def rules_out(self, kind: FixKind) -> bool:
        """Whether a fault in its chain would undo such a fix, or be hidden by it."""
        return any(isinstance(link, Fault) and kind in link.RULES_OUT for link in self.chain.links)

    def find(self, type_: type[E]) -> E | None:
        """Evidence of that type in the headline."""
        return first_of(type_, self.classification.headline)
