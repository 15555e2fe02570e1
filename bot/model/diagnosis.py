"""Questions and answers. An answer holds typed evidence, from which a renderer makes the sentences."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from msgspec import Struct, field
from msgspec.structs import replace

from bot.model.cause import AutoscalerState, Cause, Impact, Outlook, SchedulerCheck
from bot.model.chain import Chain
from bot.model.change import Command, Fix
from bot.model.evidence import Blocker, Evidence
from bot.model.kinds import Kind, Ref


class Question(Struct, frozen=True):
    name: str = ""  # empty: every Pending pod
    namespace: str = ""  # empty: any
    kind: str | None = None  # a Kind, or one that only owner references tell of, such as CronJob


class Root(Struct, frozen=True):
    """A root cause that several workloads can share. Findings with the same key are grouped into one alert."""

    key: str
    title: str  # such as "Nodes are cordoned" or "pool=general is full"
    # Dead nodes lead an alert, even one of a single workload: "us-east-1a is down: 4 nodes unreachable for 6 min".
    extent: str = ""  # such as "4 nodes unreachable"; empty for a root that does not lead
    since: datetime | None = None
    dead_nodes: int = 0


class Finding(Struct, frozen=True, kw_only=True):
    """What is wrong with some pods of one workload. Cheap enough for the watchdog to compute for every workload."""

    cause: Cause
    causes: tuple[Cause, ...]
    headline: tuple[Evidence, ...]  # what is wrong, its root, and anything in progress, such as a scale-up
    outlook: Outlook | None = None
    autoscaler: AutoscalerState | None = None
    cluster: str = ""
    namespace: str = ""
    workload: Ref | None = None  # None for pasted text that names none
    job_owner: Ref | None = None  # what makes the workload, if that is a Job: a CronJob, say
    pods: tuple[str, ...] = ()  # empty if the controller could not create any
    since: datetime | None = None  # when the oldest pod began to wait
    desired: int | None = None
    serving: int | None = None
    labels: Mapping[str, str] = field(default_factory=dict)  # of the pods, not of the workload
    root: Root | None = None
    queued: bool = False  # gated, in a batch queue, or a placeholder: Pending on purpose
    held: int = 0  # how many pods do not exist yet, because a batch queue holds their job
    stranded: int = 0  # how many of the pods are not Pending, but on a dead node
    blocking: int = 0  # how many of the pods are not Pending, but keep a drain from finishing

    @property
    def subject(self) -> Ref | None:
        """What an alert is about: the top owner, which outlives its Jobs."""
        return self.job_owner or self.workload

    @property
    def outage(self) -> Root | None:
        """Its root, if that is dead nodes."""
        return self.root if self.root and self.root.extent else None

    @property
    def pending(self) -> int:
        return len(self.pods) - self.stranded - self.blocking

    @property
    def impact(self) -> Impact | None:
        """None for a Job or a bare pod, which have no replicas to serve, and for a workload that was not read."""
        if not self.desired or self.serving is None or (self.workload and self.workload.known is Kind.JOB):
            return None
        if self.serving >= self.desired:
            return Impact.NONE
        return Impact.DEGRADED if self.serving else Impact.DOWN


def merged(findings: Sequence[Finding]) -> Finding:
    """The first finding, with the pods of all. They are about one subject."""
    if len(findings) == 1:
        return findings[0]
    return replace(
        findings[0],
        pods=tuple(pod for each in findings for pod in each.pods),
        held=sum(each.held for each in findings),
        stranded=sum(each.stranded for each in findings),
        blocking=sum(each.blocking for each in findings),
        since=min((each.since for each in findings if each.since), default=None),
    )


class Gauge(Struct, frozen=True):
    """How much of a resource a node has unreserved."""

    resource: str
    free: int
    allocatable: int

    @property
    def fill(self) -> float:
        return 1 - self.free / self.allocatable


class NodeRow(Struct, frozen=True):
    """A row of the card's node table: one node, and how many `others` have the same blockers."""

    node: str
    states: tuple[Evidence, ...]
    gauge: Gauge | None = None
    others: int = 0


class Diagnosis(Struct, frozen=True, kw_only=True):
    """Everything that a card shows. Only `nodes` and the finding's pods grow with the size of the cluster."""

    finding: Finding
    now: datetime | None = None  # None if no cluster was read, as for pasted text
    chain: Chain = Chain()
    why: tuple[Evidence, ...] = ()  # if there are rows, the last item introduces them
    rows: tuple[NodeRow, ...] = ()
    more: tuple[Evidence, ...] = ()  # after the rows: the other nodes, the pods on the nodes, the autoscaler
    fixes: tuple[Fix, ...] = ()  # at most three
    warnings: tuple[Evidence, ...] = ()  # under the fixes: changes that would not help, or that are not offered
    caveats: tuple[Evidence, ...] = ()  # how far to trust the card: unseen kinds, stale data, read from text
    confirm: tuple[Command, ...] = ()  # commands with which the reader can check the diagnosis
    prevent: str = ""
    docs_url: str = ""
    scheduler_said: str = ""
    scheduler_check: SchedulerCheck | None = None
    unseen: tuple[str, ...] = ()  # resources that could not be read in full, such as "events"
    nodes: Mapping[str, Sequence[Blocker]] = field(default_factory=dict)
