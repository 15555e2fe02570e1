"""The watchdog's messages that belong to no alert: about itself, and about the rest of an upgrade."""

from bot.alerts.state import Notice, OutageKind, Unthreaded, UpgradeWarning
from bot.model.words import count
from bot.render.blocks import headed, notice
from bot.render.message import Message
from bot.render.text import line
from bot.render.times import clock, lasting


def unthreaded(about: Unthreaded, cluster: str, *, with_names: bool) -> Message:
    return _outage(about, cluster) if isinstance(about, Notice) else _upgrade_warning(about, cluster, with_names)


def _outage(about: Notice, cluster: str) -> Message:
    since, lasted = clock(about.since), lasting(about.at - about.since)
    match about.kind, about.over:
        case OutageKind.CLUSTER, False:
            return notice(f"⚠️ pendingbot has not been able to watch {cluster} since {since}.", about.reason)
        case OutageKind.CLUSTER, _:
            return notice(f"✅ {cluster} is back after {lasted}. Alerts go on.")
        case OutageKind.STORE, False:
            return notice(
                f"⚠️ pendingbot cannot keep the state of its alerts for {cluster}. {about.reason}",
                "Alerts go on from memory. A restart may repeat them, and would forget snoozes.",
            )
        case OutageKind.STORE, _:
            return notice(f"✅ pendingbot keeps the state of its alerts for {cluster} again.")
        case _, False:
            return notice(
                f"⚠️ pendingbot has had no Socket Mode connection to Slack since {since}.",
                f"Commands, mentions and buttons do not reach it. Alerts go on. {about.reason}",
            )
    return notice(f"✅ pendingbot is connected to Slack again after {lasted}. Ask again what it did not answer.")


def _upgrade_warning(warning: UpgradeWarning, cluster: str, with_names: bool) -> Message:
    which, more = f" of {warning.pool}" if warning.pool else "", warning.workloads - len(warning.lines)
    first = f"⚠️ The rest of the upgrade{which} will strand or block {count(warning.workloads, 'workload')} ({cluster})"
    lines = (*warning.lines, f"And {more:,} more." if more > 0 and warning.lines else "") if with_names else ()
    ask = f"For a plan to carry out first: /pending forecast upgrade {warning.pool or 'NODE…'}"
    return headed(line(first, 400), "\n".join(line(each) for each in (*lines, ask) if each))


def unreadable_alert(cluster: str, *, ended: bool) -> Message:
    """Stands in for a message that could not be made."""
    news = f"⏹ An alert in {cluster} has ended" if ended else f"⚠️ Pods are stuck in {cluster}"
    return notice(f"{news}, and pendingbot hit a bug as it described that. Its log has the details; try /pending.")
