"""The gauges of Pending pods, and of workloads that are short of pods, on which an Alertmanager can page."""

from collections.abc import Iterable

from bot.alerts.firing import View
from bot.alerts.subjects import worst_first
from bot.model.cause import Cause
from bot.model.diagnosis import Finding
from bot.services.common import metrics

MAX_SERIES = 500  # for each cluster; the worst come first


class Gauges:
    """While a cluster cannot be read nothing is exported, so its series keep their values and no page resolves."""

    def __init__(self, cluster: str) -> None:
        self._cluster = cluster
        self._exported: set[tuple[str, ...]] = set()

    def export(self, view: View, findings: Iterable[Finding]) -> None:
        """`findings` also has those that the view ignores."""
        pending = dict.fromkeys((cause.public for cause in Cause), 0)
        for finding in findings:
            pending[finding.cause.public] += finding.pending
        for cause, pods in pending.items():
            metrics.PENDING_PODS.labels(self._cluster, cause).set(pods)
        due = sorted((alert.whole for alert in (*view.firing.values(), *view.unrouted) if alert.due), key=worst_first)
        series = {self._labels(finding): short for finding in due[:MAX_SERIES] if (short := _short(finding))}
        for labels, short in series.items():
            metrics.SHORT_PODS.labels(*labels).set(short)
        for labels in self._exported - series.keys():
            metrics.SHORT_PODS.remove(*labels)
        self._exported = set(series)

    def _labels(self, finding: Finding) -> tuple[str, ...]:
        return self._cluster, finding.namespace, str(finding.subject), finding.cause.public, finding.impact or "unknown"


def _short(finding: Finding) -> int:
    """Pods that only block a drain still run. A workload whose pods are refused has none to count."""
    if finding.pods and finding.blocking == len(finding.pods):
        return 0
    missing = (finding.desired or 0) - (finding.serving or 0)
    return max(len(finding.pods) - finding.blocking + finding.held, missing, 1)
