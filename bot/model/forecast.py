"""Operations that can be forecast, and what a forecast says of one. The enums' values are public."""

from enum import StrEnum

from msgspec import Struct

from bot.model.cause import Cause
from bot.model.change import Fix
from bot.model.evidence import Evidence
from bot.model.kinds import Ref
from bot.model.meta import Object


class Drain(Struct, frozen=True):
    nodes: tuple[str, ...]
    name: str = ""  # what the asker called them, such as a pool or a zone


class PoolUpgrade(Struct, frozen=True):
    nodes: tuple[str, ...]
    name: str = ""
    surge: int = 1
    like: tuple[str, ...] = ()  # the new nodes are copies of these, and not of the ones that they replace


class Loss(Struct, frozen=True):
    nodes: tuple[str, ...]
    name: str = ""


class Scale(Struct, frozen=True):
    workload: Ref
    replicas: int


class Apply(Struct, frozen=True):
    """A workload rolls out exactly if its `spec.template` differs from the live one's, `metadata` included.

    A change in a field that we do not keep, such as env, shows only as a new `generation` in the template's metadata.
    """

    objects: tuple[Object, ...]  # as the API server would hold them afterwards
    unmodelled: tuple[Evidence, ...] = ()  # what else the manifest brings that could matter, such as an operator's kind


Operation = Drain | PoolUpgrade | Loss | Scale | Apply


class Verdict(StrEnum):
    SAFE = "safe"  # in no order of events does harm come
    UNSAFE = "unsafe"  # in every order it does
    RISKY = "risky"  # it depends on the order
    UNKNOWN = "unknown"  # something that matters was not seen or is not modelled


WORST_FIRST = (Verdict.UNSAFE, Verdict.RISKY, Verdict.UNKNOWN, Verdict.SAFE)


class Basis(StrEnum):
    PROOF = "proof"
    SIMULATION = "simulation"


class Harm(StrEnum):
    STRANDED = "stranded"  # no node, or no pod
    BLOCKED = "blocked"  # it cannot be evicted
    LOST = "lost"  # nothing brings it back


class Problem(Struct, frozen=True, kw_only=True):
    kind: Harm
    workload: Ref
    pods: int  # how many are short
    certain: bool  # in every order
    headline: tuple[Evidence, ...]  # what happens to the workload, and then why
    cause: Cause | None = None  # what keeps its waiting pod off the nodes that stay
    budget: Ref | None = None
    nodes: tuple[str, ...] = ()
    details: tuple[Evidence, ...] = ()


class Precaution(Struct, frozen=True):
    """A plan to carry out before the operation."""

    fix: Fix
    verdict: Verdict  # of the operation, once the whole plan is done
    then_run: tuple[str, ...] = ()  # kubectl commands, for a plan that also adds nodes


class Forecast(Struct, frozen=True, kw_only=True):
    cluster: str
    operation: Operation
    verdict: Verdict
    basis: Basis
    orders: int = 0  # of events, that were simulated to their end
    problems: tuple[Problem, ...] = ()  # worst first
    reasons: tuple[Evidence, ...] = ()  # what a risky verdict depends on, or why it is unknown
    notes: tuple[Evidence, ...] = ()  # such as how many pods move, who is briefly down, and how many replicas fit
    precautions: tuple[Precaution, ...] = ()
    assumptions: tuple[Evidence, ...] = ()
    unseen: tuple[str, ...] = ()  # resources that could not be read in full
