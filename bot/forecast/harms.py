"""Evidence of what an operation would do to one workload."""

from bot.inventory.budgets import Reason
from bot.model.evidence import Blocker, Evidence
from bot.model.kinds import Ref
from bot.model.sentences import Text, mention, sentence
from bot.model.words import capital, count, listed
from bot.simulation.evictions import Standing


class Short(Evidence, frozen=True):
    pods: int
    wanted: int
    has_pod: bool  # False if no pod is made at all
    at_worst: bool

    def describe(self) -> str:
        some = f"{'up to ' if self.at_worst else ''}{self.pods:,} of {count(self.wanted, 'pod')}"
        who = "its only pod" if self.wanted == 1 else some
        return capital(f"{who} would {'find no node' if self.has_pod else 'be missing'}.")


class RolloutStalls(Evidence, frozen=True):
    pods: int
    wanted: int

    def describe(self) -> str:
        return f"Its rollout would stall with {self.pods:,} of {count(self.wanted, 'pod')} not updated."


class CannotEvict(Evidence, frozen=True):
    pods: int

    def describe(self) -> str:
        return f"The drain would never finish: {count(self.pods, 'pod')} cannot be evicted."


class BudgetBlocks(Evidence, frozen=True):
    budgets: tuple[str, ...]
    reason: Reason
    standing: Standing

    def describe(self) -> str:
        name, standing = self.budgets[0], self.standing
        needs = f"Budget {name} needs {standing.needed:,} of its {count(standing.expected, 'pod')}"
        match self.reason:
            case Reason.OVERLAP:
                return f"Budgets {listed(self.budgets)} cover the same pod, and the API server evicts no such pod."
            case Reason.UNCOUNTABLE:
                return f"Budget {name} cannot count the pods that it expects, so it allows no eviction."
            case Reason.REPLACEMENT_PENDING:
                return f"{needs}, and waits for one that finds no node."
            case Reason.UNHEALTHY:
                return f"{needs}, and has {standing.healthy:,} Ready."
            case Reason.PODS_MISSING:
                return f"{needs}, and waits for one that is not created."
        return f"{needs}."


class NotBroughtBack(Evidence, frozen=True):
    is_job: bool

    def describe(self) -> str:
        if self.is_job:
            return "The Job would fail: a pod that is stopped counts as a failure, and it has no retry left."
        return "It has no owner, so nothing would bring it back."


class WouldBePreempted(Evidence, frozen=True):
    by: Ref
    node: str

    def describe(self) -> Text:
        text = "A pod of {by}, which has a higher priority, would preempt it on {node}."
        return sentence(text, by=mention(self.by), node=self.node)


class StaysTerminating(Evidence, frozen=True):
    pod: str
    node: str

    def describe(self) -> str:
        return (
            f"{self.pod} would stay Terminating on {self.node}, and is not replaced "
            "until that node returns, is deleted, or is marked out of service."
        )


class NeverEvicted(Evidence, frozen=True):
    pod: str
    node: str

    def describe(self) -> str:
        return f"It tolerates an unreachable node with no time limit, so a pod would stay on {self.node}."


class WaitsInOrder(Evidence, frozen=True):
    def describe(self) -> str:
        return "Its controller would wait for a pod that is not Ready."


class SelectsGoingNodes(Evidence, frozen=True):
    nodes: tuple[str, ...]

    def describe(self) -> str:
        return f"Its node selector or affinity matches only {listed(self.nodes)}, which would go."


class GoingNodesCount(Evidence, frozen=True):
    """The pod would have a node if the nodes that go, and their pods, had left the API."""

    domains: tuple[str, ...]  # of its spread, in which no node stays
    node: str
    blocker: Blocker

    def describe(self) -> Text:
        lead = (
            f"Its topology spread still counts {listed(self.domains)}, where no node could take it."
            if self.domains
            else "The nodes that go, and the pods on them, still count for its rules."
        )
        return sentence("{lead} {node}: {why}.", lead=lead, node=self.node, why=self.blocker.describe())


class NoRoomInSum(Evidence, frozen=True):
    pods: int

    def describe(self) -> str:
        return f"It needs room for {count(self.pods, 'pod')}, and all new pods together ask for more than is free."


class ProvedHarm(Evidence, frozen=True):
    """For a workload that no trial came to, as an earlier harm had ended it."""

    def describe(self) -> str:
        return "Its pods cannot be moved off these nodes either."
