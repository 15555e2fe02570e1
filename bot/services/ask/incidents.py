"""The watchdog's open and past incidents, for the handover and the history. Any replica can read them."""

from collections.abc import Iterable, Mapping
from datetime import timedelta

from bot.alerts.history import past_incidents
from bot.alerts.state import AlertGroup
from bot.alerts.subjects import key_of_finding
from bot.alerts.summary import involves
from bot.cluster.informer import Cache
from bot.cluster.state import StateStore
from bot.model.diagnosis import Finding
from bot.model.errors import NotPending
from bot.model.namespaces import Namespace
from bot.model.sentences import Scope
from bot.model.words import clipped, span
from bot.render.history import KEPT_FOR, HistoryEntry
from bot.render.listing import OpenAlert


class Incidents:
    def __init__(self, stores: Mapping[str, StateStore], caches: Mapping[str, Cache], workspace_url: str) -> None:
        self._stores = stores
        self._caches = caches
        self._workspace_url = workspace_url or "https://slack.com/"

    def open(self, findings: Iterable[Finding], scope: Scope, *, idle_in: str | None = None) -> list[OpenAlert]:
        """The open alerts, of any channel, that these findings are in.

        `idle_in` adds those with no finding, of that cluster or of all if it is "".
        """
        keys = {(finding.cluster, key_of_finding(finding)) for finding in findings}

        def is_wanted(cluster: str, group: AlertGroup) -> bool:
            if any((cluster, key) in keys for key in group.records):
                return True
            return idle_in in ("", cluster) and all(scope(each.namespace) for each in group.summary.affected)

        return [
            OpenAlert(cluster, group, self._url(group.channel, group.delivery.ts))
            for cluster, store in self._stores.items()
            for group in store.read().groups.values()
            if group.records and not group.ending and is_wanted(cluster, group)
        ]

    def past(self, channel: str, name: str, scope: Scope, within: timedelta | None = None) -> list[HistoryEntry]:
        """Those that lasted into that time before now, newest first. Raises NotPending if there is none."""
        entries = []
        for cluster, store in self._stores.items():
            snapshot = self._caches[cluster].snapshot()
            namespaces = list(snapshot.objects_in(Namespace))
            entries += [
                HistoryEntry(cluster, past, self._url(channel, past.ts))
                for past in past_incidents(store.read())
                if past.channel == channel
                and (within is None or past.until >= (snapshot.now - within).timestamp())
                and (name in ("", cluster) or involves(past.summary, name, scope, namespaces))
            ]
        if not entries:
            about = f" of {clipped(name, 100)}" if name else ""
            raise NotPending(
                f"I have no record of a past incident{about} in this channel, within {span(within or KEPT_FOR)}. "
                "The history is of the alerts that were posted here; /pending lists those that are open."
            )
        return sorted(entries, key=lambda entry: -entry.incident.since)

    def _url(self, channel: str, ts: str) -> str:
        return ts and f"{self._workspace_url.rstrip('/')}/archives/{channel}/p{ts.replace('.', '')}"
