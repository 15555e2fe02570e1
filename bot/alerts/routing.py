"""Which channel an alert goes to, whom it pings, and where it goes if that channel refuses it."""

import re
from collections.abc import Mapping, Sequence

from msgspec import Struct

from bot.config import SlackConfig, WatchdogConfig
from bot.model.diagnosis import Finding
from bot.model.meta import Annotations
from bot.model.namespaces import Namespace
from bot.model.snapshot import Snapshot

_CHANNEL_ID = re.compile("[CG][A-Z0-9]{2,20}")


class AlertDestination(Struct, frozen=True):
    channel: str  # empty if nothing places the alert
    mention: str = ""

    @property
    def key(self) -> str:
        return f"{self.channel}/{self.mention}"


def is_ignored(finding: Finding, snapshot: Snapshot, config: WatchdogConfig) -> bool:
    return (
        (finding.queued and not config.alert_queued)
        or _annotations(finding, snapshot).alert_ignore.strip().lower() == "true"
        or any(rule.matches(snapshot.site.cluster, finding.namespace, finding.labels) for rule in config.ignore)
    )


def destination_of(
    finding: Finding, snapshot: Snapshot, config: WatchdogConfig, slack: SlackConfig
) -> AlertDestination:
    """An annotation can pick the channel but not the mention, so that annotating a namespace pings nobody new."""
    cluster = snapshot.site.cluster
    route = next((rule for rule in config.routes if rule.matches(cluster, finding.namespace, finding.labels)), None)
    annotated = _annotations(finding, snapshot).alert_channel.strip()
    channels = [
        *([annotated] if _CHANNEL_ID.fullmatch(annotated) else []),
        *([route.channel] if route else []),
        config.channel,
    ]
    # The first that may see the namespace. With none, the alert still goes out, with its names hidden.
    channel = next((c for c in channels if c and slack.may_ask(c, finding.namespace)), channels[0])
    return AlertDestination(channel, (route and route.mention) or config.mention)


def fallback_channels(cluster: str, config: WatchdogConfig) -> tuple[str, ...]:
    """The default channel, and then those of the cluster's routes."""
    routed = (route.channel for route in config.routes if not route.clusters or cluster in route.clusters)
    return tuple(dict.fromkeys(filter(None, (config.channel, *routed))))


def annotated_channels(snapshot: Snapshot) -> frozenset[str]:
    named = (namespace.metadata.annotations.alert_channel.strip() for namespace in snapshot.every(Namespace))
    return frozenset(filter(_CHANNEL_ID.fullmatch, named))


def notice_channels(cluster: str, config: WatchdogConfig) -> tuple[str, ...]:
    return (config.channel,) if config.channel else fallback_channels(cluster, config)


def usable_channel(wanted: str, fallbacks: Sequence[str], refusals: Mapping[str, int]) -> str:
    """The first that has not refused a post lately. If all have, they take turns."""
    return min((wanted, *fallbacks), key=lambda channel: refusals.get(channel, 0)) if wanted in refusals else wanted


def _annotations(finding: Finding, snapshot: Snapshot) -> Annotations:
    namespace = snapshot.get(Namespace, "", finding.namespace)
    return namespace.metadata.annotations if namespace else Annotations()
