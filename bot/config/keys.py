"""Every key of the config, with its default. A ValueError raised here is shown with the section's name and line."""

import re
from collections.abc import Iterable, Mapping
from datetime import timedelta
from fnmatch import fnmatchcase
from typing import Annotated, Literal

from msgspec import Meta, Struct, field, structs

# An empty ID means "none": Helm values cannot leave a key out.
ChannelId = Annotated[str, Meta(pattern="([CGD][A-Z0-9]+)?", description="a channel ID such as C0123ABCD, not a name")]
Approver = Annotated[str, Meta(pattern="[UWS][A-Z0-9]+", description="the ID of a user (U…) or a user group (S…)")]
MentionId = Annotated[str, Meta(pattern="([UWS][A-Z0-9]+)?", description="the ID of a user group (S…) or a user (U…)")]
TeamId = Annotated[str, Meta(pattern="[TE][A-Z0-9]+", description="a workspace ID such as T0123ABCD")]
ClusterName = Annotated[
    str,
    Meta(
        pattern="([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)?",
        description="at most 63 lower-case letters, digits and dashes, as it becomes part of a ConfigMap's name",
    ),
]
Namespaces = tuple[
    Annotated[str, Meta(pattern="[-a-z0-9*?]+", description="a namespace, or a pattern such as team-*")], ...
]
ButtonKind = Literal["uncordon", "recreate-pod", "set-requests"]


def cluster_name(context: str) -> str:
    """The default name of a cluster, from its context. An EKS context is an ARN, which ends in the cluster's name."""
    words = re.findall("[a-z0-9]+", context.rpartition("/")[2].lower())
    return "-".join(words)[:63].rstrip("-") or "default"


def _matches_any(patterns: Iterable[str], namespace: str) -> bool:
    return any(fnmatchcase(namespace, pattern) for pattern in patterns)


class Section(Struct, frozen=True, rename="camel", forbid_unknown_fields=True):
    """The base of every config section: camelCase keys, and unknown keys are errors."""


class ClusterConfig(Section, frozen=True):
    name: ClusterName = ""  # if empty, derived from the context
    context: str = ""  # empty: the kubeconfig's current context, or the pod's own cluster
    approvers: tuple[Approver, ...] = ()  # besides fixes.approvers

    def __post_init__(self) -> None:
        structs.force_setattr(self, "name", self.name or cluster_name(self.context))


class Match(Section, frozen=True):
    """Selects pods by cluster, namespace and labels. Every field that is given must match."""

    clusters: tuple[str, ...] = ()
    namespaces: Namespaces = ()
    labels: dict[str, str] = field(default_factory=dict)

    def matches(self, cluster: str, namespace: str, labels: Mapping[str, str]) -> bool:
        return (
            (not self.clusters or cluster in self.clusters)
            and (not self.namespaces or _matches_any(self.namespaces, namespace))
            and all(labels.get(key) == value for key, value in self.labels.items())
        )


class Route(Match, frozen=True):
    """Sends the alerts that match to another channel."""

    channel: ChannelId = ""
    mention: MentionId = ""  # instead of watchdog.mention

    def __post_init__(self) -> None:
        if not self.channel:
            raise ValueError("needs a channel")


class WatchdogConfig(Section, frozen=True):
    channel: ChannelId = ""
    pending_for: timedelta = timedelta(minutes=5)
    needs_change_for: timedelta | None = None  # replaces pending_for if the cause cannot clear by itself
    hold_for: timedelta = timedelta(minutes=15)  # the longest wait while a node is on its way
    interval: timedelta = timedelta(seconds=30)
    resolve_after: timedelta = timedelta(minutes=2)
    remind_after: timedelta = timedelta(hours=1)  # the first reminder; zero: none
    unreachable_after: timedelta = timedelta(minutes=5)
    alert_queued: bool = False
    mention: MentionId = ""
    routes: tuple[Route, ...] = ()  # the first match wins
    ignore: tuple[Match, ...] = ()

    def __post_init__(self) -> None:
        if self.interval < timedelta(milliseconds=100):
            raise ValueError("needs an interval of at least 100ms")
        if Match() in self.ignore:
            raise ValueError("has an empty ignore rule, which would silence every alert")


class ChannelScope(Section, frozen=True):
    """Limits a Slack channel to asking about these namespaces."""

    channel: ChannelId = ""  # empty: every channel that has no entry of its own, direct messages too
    namespaces: Namespaces = ()


class SlackConfig(Section, frozen=True):
    teams: tuple[TeamId, ...] = ()  # besides the bot's own workspace
    channels: tuple[ChannelScope, ...] = ()

    def namespaces_of(self, channel: str) -> tuple[str, ...] | None:
        """The patterns to which a channel is limited, or None if it may ask about anything."""
        for wanted in (channel, ""):
            if scopes := [scope for scope in self.channels if scope.channel == wanted]:
                return tuple(pattern for scope in scopes for pattern in scope.namespaces)
        return None

    def may_ask(self, channel: str, namespace: str) -> bool:
        patterns = self.namespaces_of(channel)
        return patterns is None or _matches_any(patterns, namespace)


class DrainMark(Section, frozen=True):
    """How a program shows that it is draining a node: by the key of a taint, a label or an annotation."""

    name: str
    taint: str = ""
    label: str = ""
    annotation: str = ""
    value: str | None = None  # any value, if none is given

    def __post_init__(self) -> None:
        if not (self.taint or self.label or self.annotation):
            raise ValueError("needs a taint, a label or an annotation")


class RateLimit(Section, frozen=True):
    changes: Annotated[int, Meta(ge=1)] = 10
    per: timedelta = timedelta(minutes=10)


class FixesConfig(Section, frozen=True):
    approvers: tuple[Approver, ...] = ()
    enabled: tuple[ButtonKind, ...] = ("uncordon", "recreate-pod")
    dry_run: bool = False
    drain_marks: tuple[DrainMark, ...] = ()
    rate_limit: RateLimit = RateLimit()  # for each cluster
    follow_for: timedelta = timedelta(minutes=2)  # how long the pods get to find a node after a click


class HttpConfig(Section, frozen=True):
    listen: str = "0.0.0.0:8080"
    metrics_token_file: str = ""

    def __post_init__(self) -> None:
        if not re.fullmatch(r"\S*:[0-9]{1,5}", self.listen) or self.port > 65535:
            raise ValueError(f"needs a listen address such as 0.0.0.0:8080, not {self.listen!r}")

    @property
    def host(self) -> str:
        return self.listen.rpartition(":")[0].strip("[]") or "0.0.0.0"

    @property
    def port(self) -> int:
        return int(self.listen.rpartition(":")[2])


class Config(Section, frozen=True):
    clusters: tuple[ClusterConfig, ...] = ()  # if empty: the current context, or the pod's own cluster
    watchdog: WatchdogConfig = WatchdogConfig()
    slack: SlackConfig = SlackConfig()
    fixes: FixesConfig = FixesConfig()
    http: HttpConfig = HttpConfig()

    def __post_init__(self) -> None:
        names = [cluster.name for cluster in self.clusters]
        if duplicates := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"has two clusters named {duplicates[0]}")
        if sum(not cluster.context for cluster in self.clusters) > 1:
            raise ValueError("has two clusters with no context, which would be the same cluster")
        named = {name for rule in (*self.watchdog.routes, *self.watchdog.ignore) for name in rule.clusters}
        if names and (unknown := sorted(named - set(names))):
            raise ValueError(f"has a rule for the cluster {unknown[0]}, but its clusters are {', '.join(names)}")

    def approvers_of(self, cluster: str) -> tuple[str, ...]:
        """Who may apply fixes in this cluster: the global approvers and the cluster's own."""
        own = (approver for entry in self.clusters if entry.name == cluster for approver in entry.approvers)
        return tuple(dict.fromkeys((*self.fixes.approvers, *own)))
