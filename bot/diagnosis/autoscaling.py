"""What an autoscaler's events say about a pod, and whether the scale-up that they announce is still under way."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from enum import Enum
from functools import lru_cache

from bot.diagnosis.label_names import OS
from bot.inventory.pools import node_groups
from bot.model.autoscalers import STATUS_MAP, NodeClaim
from bot.model.cause import AutoscalerState
from bot.model.events import Event, event_index_key
from bot.model.evidence import Evidence
from bot.model.kinds import Kind
from bot.model.node import INSTANCE_TYPE
from bot.model.pod import Pod
from bot.model.snapshot import Snapshot, event_sort_key
from bot.model.words import clipped, listed, span
from bot.signals.autoscaler import AutoscalerEvent, read_autoscaler_event
from bot.signals.matching import Component
from bot.signals.node_groups import group_name

MAX_PROVISION_TIME = timedelta(minutes=15)  # the longest that either autoscaler waits for a node
SCHEDULING_GRACE = timedelta(minutes=2)  # by then, an initialized node has been given its pods
_USUAL_STEP = timedelta(minutes=7)  # from launch to joining, or from there to being initialized
_FAILURES = ("FailedScaleUp", "ScaleUpFailed", "FailedToScaleUpGroup", "ScaleUpTimedOut")
_REASONS = ("Nominated", "TriggeredScaleUp", "NotTriggerScaleUp", "FailedProvisioning", *_FAILURES)
_parse_message = lru_cache(maxsize=1024)(read_autoscaler_event)


class ScaleUpFault(Enum):
    """Why an announced scale-up will not give the pod a node."""

    NODE_CLAIM_GONE = "its NodeClaim {node_claim} is gone"
    NODE_GONE = "{node} is gone"
    OLD_NODE_REFUSED = "{node} is here and did not take the pod"
    NEW_NODE_REFUSED = "that node is here and did not take the pod"
    STALLED = "{node_claim} is not ready"
    OVERDUE = "none has come"


class AutoscalerReport(Evidence, frozen=True):
    """An autoscaler's newest event on a pod, checked against the cluster's state if that is available."""

    event: AutoscalerEvent
    state: AutoscalerState | None  # None if the announced scale-up will not help; see `fault`
    error: str = ""  # the cloud provider's error, for a failed launch
    age: timedelta | None = None  # of the scale-up
    fault: ScaleUpFault | None = None

    def describe(self) -> str:
        event, source = self.event, self.event.source
        if self.fault:
            why = self.fault.value.format(node=event.node, node_claim=event.node_claim)
            return f"{source} promised a node {span(self.age or timedelta())} ago, but {why}."
        match self.state:
            case AutoscalerState.SCALING_UP if self.age is None:
                return f"A node was on its way: {_describe_scale_up(event)}."
            case AutoscalerState.SCALING_UP if self.age is not None:
                return f"A node is on its way, since {span(self.age)}: {_describe_scale_up(event)}."
            case AutoscalerState.AT_LIMIT if event.pools:
                return f"Karpenter's NodePool {listed(event.pools)} is at its limit."
            case AutoscalerState.AT_LIMIT:
                return f"{source} is at its limit{_in_parentheses(event.detail, 160)}."
            case AutoscalerState.NO_MATCHING_POOL:
                return f"{source} has no pool that suits this pod{_in_parentheses(event.detail, 200)}."
        error = clipped(self.error or event.detail, 240).rstrip(".")
        return f"{source} could not launch a node{f': {error}' if error else ''}."


def _in_parentheses(detail: str, max_length: int) -> str:
    return f" ({clipped(detail, max_length).rstrip('.')})" if detail else ""


def newest_event(pods: Iterable[Pod], snapshot: Snapshot) -> Event | None:
    events = (event for pod in pods for event in snapshot.events_of(pod) if _is_from_autoscaler(event))
    return max(events, key=event_sort_key, default=None)


def state_of(event: Event | None) -> AutoscalerState | None:
    parsed = _parsed(event) if event else None
    return parsed.state if parsed else None


def autoscaler_report(pods: Iterable[Pod], snapshot: Snapshot) -> AutoscalerReport | None:
    event = newest_event(pods, snapshot)
    parsed = _parsed(event) if event else None
    if not (event and parsed):
        return None
    if parsed.state is not AutoscalerState.SCALING_UP:
        failed = parsed.state is AutoscalerState.LAUNCH_FAILED and not parsed.detail
        error = next((group.error for group in node_groups(snapshot) if group.error), "") if failed else ""
        return AutoscalerReport(parsed, parsed.state, error)
    if failure := _launch_failure(parsed, event, snapshot):
        return AutoscalerReport(parsed, AutoscalerState.LAUNCH_FAILED, failure)
    node_claim = snapshot.get(NodeClaim, "", parsed.node_claim)
    since = (node_claim.metadata.creation_timestamp if node_claim else None) or _scale_up_started(parsed, event)
    fault = _scale_up_fault(parsed, node_claim, since, snapshot)
    return AutoscalerReport(parsed, None if fault else parsed.state, age=snapshot.now - since, fault=fault)


def _parsed(event: Event) -> AutoscalerEvent | None:
    """Parses an autoscaler's event. A failure reason counts as a failed launch even if the message is unknown."""
    parsed = _parse_message(event.message)
    if event.reason in _FAILURES and not (parsed and parsed.state is AutoscalerState.LAUNCH_FAILED):
        return AutoscalerEvent(
            AutoscalerState.LAUNCH_FAILED, Component.CLUSTER_AUTOSCALER, event.message, detail=event.message
        )
    return parsed


def _same_group(failure: Event, scale_up: AutoscalerEvent) -> bool:
    return not set(scale_up.pools).isdisjoint(group_name(name.rstrip(":,.")) for name in failure.message.split())


def _is_from_autoscaler(event: Event) -> bool:
    """Karpenter also uses the reason FailedScheduling, so those events are told apart by their source."""
    if event.reason in _REASONS or (event.reason == "FailedScheduling" and "scheduler" not in event.reporter):
        return _parsed(event) is not None
    return False


def _scale_up_started(parsed: AutoscalerEvent, event: Event) -> datetime:
    # Karpenter repeats its event for one launch; each of Cluster Autoscaler's events is a new request for nodes.
    return event.since if parsed.source is Component.KARPENTER else event.at


def _describe_scale_up(parsed: AutoscalerEvent) -> str:
    if parsed.node_claim:
        return f"Karpenter is launching {parsed.node_claim}"
    if parsed.node:
        return f"Karpenter expects it on {parsed.node}"
    if parsed.source is Component.KARPENTER:
        return "Karpenter is launching one"
    return f"{parsed.source} is growing {listed(parsed.pools) or 'a group'}"


def _scale_up_fault(
    parsed: AutoscalerEvent, node_claim: NodeClaim | None, since: datetime, snapshot: Snapshot
) -> ScaleUpFault | None:
    if parsed.node_claim and (node_claim.terminating if node_claim else snapshot.sees(Kind.NODE_CLAIM)):
        return ScaleUpFault.NODE_CLAIM_GONE
    node = snapshot.nodes.get(parsed.node)
    if parsed.node and not (node or node_claim) and snapshot.sees(Kind.NODE):
        return ScaleUpFault.NODE_GONE
    # Karpenter also nominates existing nodes, which may have no NodeClaim.
    created = node.node.metadata.creation_timestamp if node else None
    if created and snapshot.now - created >= MAX_PROVISION_TIME:
        return ScaleUpFault.OLD_NODE_REFUSED
    done = node_claim.status.condition("Initialized") if node_claim and node_claim.status.holds("Initialized") else None
    if done and done.last_transition_time and snapshot.now - done.last_transition_time > SCHEDULING_GRACE:
        return ScaleUpFault.NEW_NODE_REFUSED
    if node_claim and stalled_for(node_claim, snapshot.now):
        return ScaleUpFault.STALLED
    return ScaleUpFault.OVERDUE if snapshot.now - since >= MAX_PROVISION_TIME else None


def stalled_for(claim: NodeClaim, now: datetime) -> timedelta | None:
    """How long a launched machine has failed to join, or to be initialized. None while that is still usual."""
    status = claim.status
    if not status.holds("Launched") or status.holds("Initialized"):
        return None
    last = status.condition("Registered" if status.holds("Registered") else "Launched")
    age = now - ((last and last.last_transition_time) or claim.metadata.creation_timestamp or now)
    slow = "metal" in claim.labels.get(INSTANCE_TYPE, "") or claim.labels.get(OS) == "windows"
    return age if age >= (MAX_PROVISION_TIME if slow else _USUAL_STEP) else None


def _launch_failure(parsed: AutoscalerEvent, scale_up: Event, snapshot: Snapshot) -> str:
    """The error with which this scale-up failed, or "" if there is none."""
    if parsed.node_claim:
        node_claim = snapshot.get(NodeClaim, "", parsed.node_claim)
        launched = node_claim.status.condition("Launched") if node_claim else None
        if launched and launched.status != "True" and launched.reason not in ("", "AwaitingReconciliation"):
            return launched.message or launched.reason
        events = snapshot.objects_in(Event, event_index_key(Kind.NODE_CLAIM, "", parsed.node_claim)).values()
        return next((_detail(event) for event in events if event.reason == "InsufficientCapacityError"), "")
    index_key = event_index_key(STATUS_MAP.kind, STATUS_MAP.namespace, STATUS_MAP.name)
    for event in snapshot.objects_in(Event, index_key).values():
        parsed_event = _parsed(event)
        failed = parsed_event and parsed_event.state is AutoscalerState.LAUNCH_FAILED and _same_group(event, parsed)
        if failed and event_sort_key(event) > event_sort_key(scale_up):
            return _detail(event)
    backing_off = (g for g in node_groups(snapshot) if g.name in parsed.pools and g.scale_up == "Backoff")
    return next((group.error or f"{group.name} is in backoff" for group in backing_off), "")


def _detail(event: Event) -> str:
    parsed = _parse_message(event.message)
    return parsed.detail if parsed and parsed.detail else event.message
