"""Return to the revision before the one that broke."""

from collections.abc import Iterator

from msgspec.structs import replace

from bot.diagnosis.case import Case
from bot.diagnosis.reported_errors import CannotStart
from bot.fixes.candidate import Candidate
from bot.inventory.owners import pods_of, revision_before, revision_hash
from bot.model.cause import Cause
from bot.model.change import FixKind
from bot.model.pod import PodSecurityContext, PodSpec
from bot.model.words import listed
from bot.signals.kubelet import KubeletFault
from bot.simulation.changes import RollBack

_OF_THE_TEMPLATE = (Cause.IMAGE_PULL, Cause.INIT_CONTAINER, Cause.CONTAINER_CONFIG, Cause.VOLUME_MOUNT)
_OF_ANY_REVISION = frozenset({KubeletFault.IMAGE_RATE_LIMIT, KubeletFault.MULTI_ATTACH})


def propose(case: Case) -> Iterator[Candidate]:
    owner = case.owner
    before = revision_before(case.pod, owner, case.snapshot) if owner and not owner.spec.paused else None
    if not (owner and before):
        return
    now, then = owner.spec.template.spec, before.template.spec
    # A rollout that merely lacks room for its extra pod is not at fault.
    if _cannot_start(case) if case.pod.spec.node_name else _for_scheduling(now) != _for_scheduling(then):
        images = [c.image for c in then.containers if c.image not in {own.image for own in now.containers}]
        again = f", and runs {listed(images, 2)} again" if images else ""
        note = f"It undoes that whole rollout{again}."
        yield Candidate(
            FixKind.ROLL_BACK, f"Roll back to revision {before.number}", (RollBack(owner, before),), note, mends=True
        )


def _cannot_start(case: Case) -> bool:
    """Whether the revision may be at fault. It is not if another of its pods is Ready."""
    failure = case.find(CannotStart)
    if case.cause not in _OF_THE_TEMPLATE or (failure and failure.error.fault in _OF_ANY_REVISION):
        return False
    template_hash = revision_hash(case.pod)
    return not any(p.ready and revision_hash(p) == template_hash for p in pods_of(case.workload, case.snapshot))


def _for_scheduling(spec: PodSpec) -> PodSpec:
    return replace(
        spec,
        containers=tuple(replace(each, image="", security_context=None) for each in spec.containers),
        init_containers=tuple(replace(each, image="", security_context=None) for each in spec.init_containers),
        image_pull_secrets=(),
        security_context=PodSecurityContext(),
        volumes=spec.scheduling_volumes,
    )
