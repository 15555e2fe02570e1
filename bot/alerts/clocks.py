"""How long each subject has been short of pods. Replacing its pods or its Jobs does not restart that clock.

Every replica keeps its own clocks, in memory. One that has just started goes by the age of the pods.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta

from msgspec import Struct, json
from msgspec.structs import replace

from bot.alerts.subjects import key_of_pod, key_of_ref
from bot.model.cause import Impact, Outlook
from bot.model.diagnosis import Finding
from bot.model.kinds import Kind, Ref
from bot.model.pod import Pod
from bot.model.requests import requests_of
from bot.model.snapshot import Snapshot
from bot.model.workloads import Job

NEXT_RUN_WITHIN = timedelta(hours=25)
_MARGIN = timedelta(seconds=5)  # between the creation of a pod or Job and the start of its wait
_KEEP_REPLICAS = (Kind.REPLICA_SET, Kind.STATEFUL_SET, Kind.DAEMON_SET)


class Clock(Struct, frozen=True):
    since: datetime
    seen_at: datetime
    paused: bool = False  # the last tick found no pod of it waiting


def between_failed_runs(snapshot: Snapshot) -> frozenset[str]:
    """The keys of the subjects whose newest Job has lately met its deadline. No pod waits, yet nothing is mended."""
    keys = set()
    for owner, jobs in snapshot.derived(_jobs_by_owner).items():
        job = max(jobs, key=lambda job: _created(job, snapshot))
        failed = job.status.condition("Failed")
        if failed and failed.reason == "DeadlineExceeded" and snapshot.now - _created(job, snapshot) < NEXT_RUN_WITHIN:
            keys.add(key_of_ref(owner))
    return frozenset(keys)


def advanced(
    clocks: Mapping[str, Clock], subjects: Mapping[str, Sequence[Finding]], snapshot: Snapshot, grace: timedelta
) -> tuple[dict[str, list[Finding]], dict[str, Clock]]:
    """The findings with their clocks' times, and the clocks for the next tick. A clock outlasts a gap of `grace`."""
    now, waiting_for_run = snapshot.now, snapshot.derived(between_failed_runs)
    running = {key: clock for key, clock in clocks.items() if not clock.paused or now - clock.seen_at <= grace}
    kept = {
        key: replace(clock, paused=True) for key, clock in clocks.items() if key in running or key in waiting_for_run
    }
    timed, shared_clocks = {}, dict[str, Clock]()
    for key, findings in subjects.items():
        stuck = [finding for finding in findings if finding.outlook is not Outlook.CLEARING]
        counted = stuck or findings
        since = min(finding.since or now for finding in counted)
        # After a long gap the next run may be sound, so an old clock counts only once that run is stuck too.
        clock = running.get(key) or (clocks.get(key) if stuck else None)
        if clock and clock.since < since and _goes_on(clock, key, counted[0], snapshot):
            since = clock.since
        shown = since
        for shared, started in _shared_keys(counted[0], snapshot).items():
            clock = running.get(shared)
            began = min(since, clock.since) if clock and not (started and started >= clock.since - _MARGIN) else since
            kept[shared] = shared_clocks[shared] = Clock(
                min(began, shared_clocks.get(shared, Clock(now, now)).since), now
            )
            shown = min(shown, began)
        if stuck or key in running or key not in clocks:
            kept[key] = Clock(since, now)
        elif _has_progressed(key, findings[0], clocks[key].since, snapshot):
            kept.pop(key, None)
        else:
            kept[key] = replace(clocks[key], paused=True)
        timed[key] = [replace(each, since=shown) if each.since and each in counted else each for each in findings]
    return timed, kept


def _goes_on(clock: Clock, key: str, finding: Finding, snapshot: Snapshot) -> bool:
    """A healthy workload can have some new pod waiting at every tick. It differs in that its new pods start."""
    short = finding.impact in (Impact.DOWN, Impact.DEGRADED) and finding.outlook is not Outlook.CLEARING
    if (short or finding.blocking) and not clock.paused:
        return True
    return not _has_progressed(key, finding, clock.since, snapshot)


def _has_progressed(key: str, finding: Finding, since: datetime, snapshot: Snapshot) -> bool:
    if finding.job_owner:
        jobs = snapshot.derived(_jobs_by_owner).get(finding.job_owner, ())
        ran = (job for job in jobs if job.status.succeeded or 0 < job.desired <= job.serving)
        return any(_created(job, snapshot) >= since - _MARGIN for job in ran)
    started = snapshot.derived(_newest_started_pods, finding.namespace).get(key)
    return started is not None and started >= since


def _shared_keys(finding: Finding, snapshot: Snapshot) -> dict[str, datetime | None]:
    """Pods with no owner, or with one owner each, come and go under new names. Those with one fault share clocks.

    On a busy pool some runner always waits for room, and that is a fault only while none starts. Large ones can starve
    while small ones start, so each shape has a clock too. With each key comes the newest pod that has got a node.
    """
    if finding.impact or finding.job_owner or not finding.root:
        return {}
    key = f"{finding.namespace} {finding.root.key}"
    if finding.outlook is not Outlook.NEEDS_ROOM:
        return {key: None} if finding.outlook is Outlook.NEEDS_CHANGE else {}
    placed = snapshot.derived(_newest_short_lived_pods, finding.namespace)
    keys = {key: placed.get("")}
    if finding.pods and (pod := snapshot.get(Pod, finding.namespace, finding.pods[0])):
        shape = _shape(pod, snapshot)
        keys[f"{key} {shape}"] = placed.get(shape)
    return keys


def _newest_short_lived_pods(namespace: str, snapshot: Snapshot) -> dict[str, datetime]:
    """When the newest was created that has a node: for each shape, and under "" for all."""
    placed = (pod for pod in snapshot.objects_in(Pod, namespace).values() if pod.spec.node_name)
    own = (pod for pod in placed if not (pod.controller and pod.controller.kind in _KEEP_REPLICAS))
    oldest_first = sorted(own, key=lambda pod: _created(pod, snapshot))
    return {shape: _created(pod, snapshot) for pod in oldest_first for shape in ("", _shape(pod, snapshot))}


def _shape(pod: Pod, snapshot: Snapshot) -> str:
    """How much room it asks for, and on which nodes."""
    spec, requests = pod.spec, requests_of(pod, snapshot.site.version)
    return json.encode(
        (requests, spec.node_selector, spec.affinity.node_affinity, spec.tolerations), order="sorted"
    ).decode()


def _jobs_by_owner(snapshot: Snapshot) -> dict[Ref, list[Job]]:
    jobs = defaultdict(list)
    for job in snapshot.every(Job):
        if owner := job.controller_ref:
            jobs[owner].append(job)
    return jobs


def _newest_started_pods(namespace: str, snapshot: Snapshot) -> dict[str, datetime]:
    """For each subject, when the newest of its started pods was created."""
    newest: dict[int, Pod] = {}
    for pod in snapshot.objects_in(Pod, namespace).values():
        owners = id(pod.metadata.owner_references)  # the cache shares that tuple among replicas
        if not pod.pending and _created(pod, snapshot) >= _created(newest.get(owners, pod), snapshot):
            newest[owners] = pod
    oldest_first = sorted(newest.values(), key=lambda pod: _created(pod, snapshot))
    return {key_of_pod(pod, snapshot): _created(pod, snapshot) for pod in oldest_first}


def _created(found: Pod | Job, snapshot: Snapshot) -> datetime:
    return found.metadata.creation_timestamp or snapshot.now
