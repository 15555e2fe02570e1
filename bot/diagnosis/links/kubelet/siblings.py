"""The Ready pods of a workload, to compare a stuck pod with."""

from bot.diagnosis.case import Case
from bot.inventory.owners import pods_of, revision_hash
from bot.model.pod import Pod


def ready_siblings(case: Case) -> list[Pod]:
    """The Ready pods of the same workload and revision."""
    own = revision_hash(case.pod)
    return [pod for pod in pods_of(case.workload, case.snapshot) if pod.ready and revision_hash(pod) == own]


def running_image(case: Case, image: str) -> list[Pod]:
    """The workload's Ready pods, of any revision, that have this image."""
    ready = (pod for pod in pods_of(case.workload, case.snapshot) if pod.ready)
    return [pod for pod in ready if any(container.image == image for container in pod.spec.all_containers)]


def nodes_of(pods: list[Pod]) -> tuple[str, ...]:
    return tuple(sorted({pod.spec.node_name for pod in pods}))
