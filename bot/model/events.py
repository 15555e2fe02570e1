"""Events, in the core API's shape."""

from datetime import UTC, datetime
from typing import ClassVar

from bot.model.kinds import Kind
from bot.model.meta import ApiStruct, Moment, Resource

NODE_LEFT_REASONS = ("SpotInterrupted", "RemovingNode", "DeletingNode")
# The reasons that a diagnosis reads. All other events can be dropped as they arrive.
READ_REASONS = frozenset(
    {
        *("FailedScheduling", "Preempted", "Nominated", "TriggeredScaleUp", "NotTriggerScaleUp"),
        *("InsufficientCapacityError", "NoCompatibleInstanceTypes", "FailedToScaleUpGroup", "ScaleUpTimedOut"),
        *("FailedScaleUp", "ScaleUpFailed", "FailedProvisioning", *NODE_LEFT_REASONS),
        *("FailedCreate", "ProvisioningFailed", "ExternalProvisioning", "FailedBinding", "VolumeMismatch"),
        *("Pulling", "Pulled", "Failed", "BackOff", "InspectFailed", "ErrImageNeverPull", "NetworkNotReady"),
        *("FailedMount", "FailedMapVolume", "FailedAttachVolume", "SuccessfulAttachVolume", "FailedCreatePodSandBox"),
        *("FailedToRetrieveImagePullSecret", "VolumePermissionChangeInProgress"),
    }
)


class Involved(ApiStruct, frozen=True):
    kind: str = ""
    namespace: str = ""
    name: str = ""
    uid: str = ""


class EventSource(ApiStruct, frozen=True):
    component: str = ""


class Series(ApiStruct, frozen=True):
    last_observed_time: Moment | None = None


class Event(Resource, frozen=True):
    KIND: ClassVar[Kind] = Kind.EVENT
    involved_object: Involved = Involved()
    related: Involved | None = None
    reason: str = ""
    message: str = ""
    source: EventSource = EventSource()
    reporting_component: str = ""
    first_timestamp: Moment | None = None
    last_timestamp: Moment | None = None
    event_time: Moment | None = None
    series: Series | None = None

    @property
    def reporter(self) -> str:
        return self.source.component or self.reporting_component

    @property
    def at(self) -> datetime:
        """When it was last seen."""
        repeated = self.series.last_observed_time if self.series else None
        known = repeated or self.last_timestamp or self.event_time or self.metadata.creation_timestamp
        return known or datetime.fromtimestamp(0, UTC)

    @property
    def since(self) -> datetime:
        """When it was first seen."""
        return self.first_timestamp or self.event_time or self.at

    @property
    def index_key(self) -> str:
        about = self.involved_object
        return event_index_key(about.kind, about.namespace, about.name)


def event_index_key(kind: str, namespace: str, name: str) -> str:
    return f"{kind}/{namespace}/{name}"
