"""Builds an outbox action's message, and apart from it its card. Only here does the watchdog simulate fixes."""

import logging
from collections.abc import Sequence
from functools import partial

from bot.alerts.firing import FiringAlert, View
from bot.alerts.outbox import Action, Edit, Post, PostNotice
from bot.alerts.state import ADVICE, Notification, NotificationKind, State
from bot.cluster.informer import Cache
from bot.config import SlackConfig
from bot.explain.diagnose import explain_workload
from bot.explain.plan import plan_for
from bot.model.diagnosis import Diagnosis
from bot.model.kinds import Ref
from bot.model.plan import Plan
from bot.model.snapshot import Snapshot
from bot.render import alerts, alerts_replies, notices
from bot.render.card import Buttons, card
from bot.render.message import Message
from bot.render.plan import plan_message
from bot.services.common.chain_kinds import WithKinds, follow_chains
from bot.services.watchdog.card_worker import CardJob

log = logging.getLogger(__name__)
_WITH_CARD = (*ADVICE, NotificationKind.CHANGED, NotificationKind.REOPENED)


class MessageBuilder:
    def __init__(self, cluster: str, buttons: Buttons, slack: SlackConfig, cache: Cache | None = None) -> None:
        """Without a `cache`, a card has only what is in the view."""
        self._cluster = cluster
        self._buttons = buttons
        self._slack = slack
        self._cache = cache
        self._with_kinds: WithKinds = cache.with_kinds if cache else lambda snapshot, _: snapshot
        # The workloads of the last plan and those that it left open, which the cards after it ask for.
        self._last_planned: tuple[tuple[Ref, ...], frozenset[Ref]] = (), frozenset()

    def card_job(self, action: Action, state: State, view: View | None) -> CardJob | None:
        """The work of computing the action's card or plan, or None if it shows neither."""
        if not (isinstance(action, Post) and view and action.notification.kind in _WITH_CARD) or action.group.ending:
            return None
        group, notification = action.group, action.notification
        members = view.members(group, state)
        if not notification.keys:
            if notification.kind is NotificationKind.PLAN:
                work = partial(self.plan, members, view, action.channel)
            else:
                work = partial(self._card_beside_plan, members, view, action.channel, notification.count)
            return CardJob((action.id, action.channel), view.now, work) if members else None
        if (about := _subject(notification, members)) is None:
            return None
        nth, titled = 0, False
        if notification.kind is NotificationKind.CARD:
            nth, titled = notification.count, len(group.records) != 1 or len(about.findings) > 1
        key = action.id, action.channel, about.key, about.primary.cause
        return CardJob(key, view.now, partial(self.card, about, view, action.channel, nth, titled=titled))

    def build(self, action: Action, state: State, view: View | None, its_card: Message | None) -> Message | None:
        """The message, or None if what it would say is no longer true."""
        if isinstance(action, PostNotice):
            written_for = self._slack.namespaces_of(action.notice.channel)
            with_names = self._slack.namespaces_of(action.channel) in (None, written_for)
            return notices.unthreaded(action.notice, self._cluster, with_names=with_names)
        try:
            message = self._message(action, state, view, its_card)
        except Exception:  # one alert's message must not hold up the others, nor be lost
            log.exception("No message could be made for the alert %s.", action.group.id)
            message = notices.unreadable_alert(self._cluster, ended=bool(action.group.ending))
        return message and alerts.mentioning(message, action.notification.mentions if isinstance(action, Post) else ())

    def _message(
        self, action: Post | Edit, state: State, view: View | None, its_card: Message | None
    ) -> Message | None:
        group = action.group
        if group.ending:
            return alerts.ended_parent(group, group.ending, self._cluster, partial(self._slack.may_ask, group.channel))
        if view is None:
            return None
        members = view.members(group, state)
        if isinstance(action, Edit) or action.is_parent:
            return alerts.open_parent(group, members, view)
        notification = action.notification
        if notification.kind in ADVICE:
            return its_card
        if notification.kind is NotificationKind.ESCALATED:
            return alerts_replies.escalation(notification, group, members, view)
        sentence = alerts_replies.follow_up(notification, group, members, view)
        return alerts_replies.above(sentence, its_card) if sentence else None

    def plan(self, members: Sequence[FiringAlert], view: View, channel: str, *, titled: bool = True) -> Message | None:
        """One plan for all that the channel may see. A lone subject gets its card."""
        visible = _visible(members, view, channel)
        if len(visible) <= 1:
            return self.card(visible[0], view, channel, titled=titled) if visible else None
        plan = self._plan_for(_workloads(visible), view)
        return plan_message(plan, self._buttons, view.scope(channel)) if plan and plan.workloads else None

    def _card_beside_plan(self, members: Sequence[FiringAlert], view: View, channel: str, nth: int) -> Message | None:
        """The card of the nth subject for which the plan does not say it all."""
        visible = _visible(members, view, channel)
        workloads = _workloads(visible)
        if len(visible) > 1 and self._last_planned[0] != workloads:
            self._plan_for(workloads, view)
        planned, uncovered = self._last_planned
        left = [member for member in visible if planned == workloads and member.primary.workload in uncovered]
        return self.card(left[nth], view, channel, titled=True) if nth < len(left) else None

    def _plan_for(self, workloads: tuple[Ref, ...], view: View) -> Plan | None:
        try:
            plan = follow_chains(partial(plan_for, workloads=workloads), view.snapshot, self._with_kinds)[0]
        except Exception:  # the cards then stand in for it
            log.exception("No plan could be made for %s and others.", workloads[0])
            plan = None
        self._last_planned = workloads, frozenset(plan.uncovered if plan else workloads)
        return plan

    def card(
        self, alert: FiringAlert, view: View, channel: str, nth: int = 0, *, titled: bool = False
    ) -> Message | None:
        finding, scope = alert.findings[nth] if nth < len(alert.findings) else None, view.scope(channel)
        if not (finding and finding.workload and scope(finding.namespace)):
            return None
        try:
            diagnoses = self._explain(view.snapshot, finding.workload)
            # Prefer the diagnosis of the same pods; otherwise take the first.
            diagnosis = max(diagnoses, key=lambda each: each.finding.pods == finding.pods, default=None)
            return card(diagnosis, self._buttons, titled=titled, scope=scope) if diagnosis else None
        except Exception:  # one workload's card must not hold up the alerts of all the others
            log.exception("No card could be made for %s in %s.", finding.workload, finding.namespace)
            return None

    def _explain(self, snapshot: Snapshot, workload: Ref) -> tuple[Diagnosis, ...]:
        measured = self._cache.with_usage(snapshot, {workload.namespace}) if self._cache else snapshot
        return follow_chains(partial(explain_workload, workload=workload), measured, self._with_kinds)[0]


def bare(message: Message) -> Message:
    """Only its text, for a message on which Slack keeps failing."""
    return Message(
        message.text, ({"type": "section", "text": {"type": "mrkdwn", "text": message.text[:3000], "verbatim": True}},)
    )


def _visible(members: Sequence[FiringAlert], view: View, channel: str) -> list[FiringAlert]:
    return [member for member in members if view.scope(channel)(member.primary.namespace)]


def _workloads(members: Sequence[FiringAlert]) -> tuple[Ref, ...]:
    return tuple(member.primary.workload for member in members if member.primary.workload)


def _subject(notification: Notification, members: Sequence[FiringAlert]) -> FiringAlert | None:
    return next((member for member in members if member.key in notification.keys), None)
