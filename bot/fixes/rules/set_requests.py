"""Lower the requests: `500` was meant as `500m`, the request is far above usage, or a smaller one would fit."""

from collections.abc import Iterator, Sequence
from heapq import nlargest

from msgspec.structs import replace

from bot.diagnosis.analysis import NodeAnalysis
from bot.diagnosis.case import Case
from bot.diagnosis.causes.requests import lacks_milli_suffix
from bot.fixes import sizing
from bot.fixes.candidate import Candidate, button_for
from bot.fixes.edits import editable, spec_edit, written_spec
from bot.fixes.sizing import STEP, Sizes
from bot.inventory.owners import manager_of
from bot.model.cause import Cause
from bot.model.change import FixKind
from bot.model.node import NodeInfo
from bot.model.pod import Pod, PodSpec
from bot.model.quantity import CPU, MEMORY, with_unit
from bot.model.words import clipped, listed
from bot.model.workloads import DaemonSet, Deployment
from bot.simulation.admission import Precedent, overridden_requests
from bot.simulation.changes import EditWorkload
from bot.simulation.limit_ranges import limits_in

DEEPEST_CUT = {CPU: 4, MEMORY: 2}  # with no usage to go by, never below a quarter of the CPU or half the memory
MAX_NODES = 50
MAX_PER_NODE = 110  # the kubelet's default
STOPGAP = "A stopgap: the number is what fits, not what the pod needs."


def propose(case: Case, pods: Sequence[Pod]) -> Iterator[Candidate]:
    analysis, written = case.analysis, written_spec(case)
    if not (analysis and written and {Cause.REQUEST_TOO_LARGE, Cause.INSUFFICIENT_RESOURCES} & set(case.causes)):
        return
    resources, names = [each for each in analysis.scarce if each in STEP], analysis.short_only_of(STEP.keys())
    if not (resources and names):
        return
    if case.owner and _overridden(case, written, resources):
        return
    room = analysis.largest(CPU).allocatable.get(CPU, 0)
    typos = [container for container in sizing.own_containers(case.pod, written) if lacks_milli_suffix(container, room)]
    if typos:
        limited = any(c.limit_of(CPU) >= c.request_of(CPU) for c in typos)
        note = "Its CPU limit stays as it is, and may lack its m too." if limited else ""
        yield replace(
            _candidate(case, written, {(c.name, CPU): c.request_of(CPU) // 1000 for c in typos}, note), mends=True
        )
        return
    usage = sizing.peak_usage(pods, case.snapshot)
    if measured := sizing.from_usage(case.pod, written, resources, usage):
        used = listed(with_unit(resource, usage[name, resource]) for name, resource in measured)
        yield _candidate(case, written, measured, f"That is its busiest pod's usage right now ({used}) plus 30%.")
    if case.autoscaler:  # a node of the right size is to be had, so a guess is not worth its risk
        return
    tried = []
    for number in dict.fromkeys((case.owner.desired if case.owner else 1, len(case.pods), 1)):
        sizes = _to_fit(analysis, names, written, resources, max(number, 1))
        if sizes and sizes not in tried and all(size >= usage.get(key, 0) for key, size in sizes.items()):
            tried.append(sizes)
    for sizes in reversed(tried):  # of equals, the smallest cut wins
        cuts_memory = any(resource == MEMORY for _, resource in sizes)
        risk = " A pod that uses more memory than it requests is evicted first." if cuts_memory else ""
        yield _candidate(case, written, sizes, STOPGAP + risk)


def _overridden(case: Case, written: PodSpec, resources: list[str]) -> bool:
    """Whether a webhook sets these requests, whatever the template says."""
    forced = overridden_requests(Precedent(case.pod, written), list(limits_in(case.namespace, case.snapshot)))
    return any(resource in requests for requests in forced.values() for resource in resources)


def _to_fit(analysis: NodeAnalysis, names: list[str], written: PodSpec, resources: list[str], number: int) -> Sizes:
    pod, snapshot, asked = analysis.pod, analysis.snapshot, analysis.asked

    def fitting_share(node: NodeInfo) -> float:
        return min(node.free(resource) / asked[resource] for resource in resources)

    nodes = nlargest(number, analysis.roomiest(names, MAX_NODES), key=fitting_share)
    sizes: Sizes = {}
    for resource in resources:
        splits = range(1, min(number, MAX_PER_NODE) + 1)
        shares = sorted((node.free(resource) // pods for node in nodes for pods in splits), reverse=True)
        target = shares[min(number, len(shares)) - 1]
        if target < asked[resource]:
            reference = min(asked[resource], nodes[0].allocatable.get(resource, 0))
            modest = target * DEEPEST_CUT.get(resource, 4) >= reference
            cut = sizing.cut_to(pod, written, resource, target, snapshot) if modest else {}
            if not cut:
                return {}
            sizes |= cut
    return sizes


def _candidate(case: Case, written: PodSpec, sizes: Sizes, note: str) -> Candidate:
    owner, steps, words = editable(case), sizing.operations(written, sizes), sizing.in_words(sizes)
    shorthand = sizing.shorthand(owner, sizes) if owner else ()
    found = spec_edit(case, FixKind.SET_REQUESTS, f"Request {words}", steps, note, shorthand)
    if not isinstance(owner, Deployment | DaemonSet):
        return found
    reverter = f" {manager} may undo it." if (manager := manager_of(owner)) else ""
    warning = clipped(f"This restarts every pod of {owner.ref}.{reverter} It sets {words}. {note}", 300)
    edits = [change.operations for change in found.changes if isinstance(change, EditWorkload)]
    what = edits, owner.metadata.generation
    button = button_for("Set requests", found.changes, [owner], what=what, warning=warning)
    return replace(found, button=button)
