"""Random histories of pods, outages, crashes and deleted messages."""

import random
from collections import Counter
from contextlib import suppress
from datetime import timedelta
from functools import partial

import pytest

from bot.alerts import grouping, lifecycle
from bot.alerts.state import Grouping, Severity, key_of
from bot.cluster.errors import TimedOut, Unreachable
from bot.config import Route
from bot.model.cause import Cause, Outlook
from bot.model.diagnosis import Root
from bot.model.kinds import Kind
from bot.model.snapshot import Gap
from bot.slack.errors import MaybePosted, NotSent, RateLimited
from tests.alerts.stage import CORDON, FULL, Stage, finding, is_open

PROBLEMS = (
    {"cause": Cause.CORDONED, "root": CORDON, "outlook": Outlook.NEEDS_CHANGE},
    {"cause": Cause.INSUFFICIENT_RESOURCES, "root": FULL},
    {"cause": Cause.INSUFFICIENT_RESOURCES, "root": FULL, "outlook": Outlook.CLEARING},
    {"cause": Cause.IMAGE_PULL, "outlook": Outlook.NEEDS_CHANGE},
    {"cause": Cause.STARTING, "outlook": Outlook.CLEARING},
    {"cause": Cause.SCHEDULING_GATE, "queued": True},
)
WORKLOADS = [(namespace, f"w{i}") for namespace in ("shop", "bank", "data") for i in range(5)]
ROUTES = (Route(namespaces=("bank",), channel="C2"), Route(namespaces=("data",), channel="C1", mention="S2"))


class Killed(BaseException):
    pass


class History:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.stage = Stage(interval=timedelta(minutes=1), mention="S1", routes=ROUTES)
        self.pending, self.pods_unknown, self.faulty = {}, False, True
        self.unclear_at = {}  # when each workload was last Pending, or could not be seen
        self.past, self.arrived_last = {}, set()
        self.stage.slack.before = self.failing(NotSent("down"), RateLimited("slow", retry_after=0), MaybePosted("500"))
        self.stage.slack.after = self.failing(MaybePosted("500"), Killed())
        self.stage.config_map.before = self.failing(Unreachable("down"), Killed())
        self.stage.config_map.after = self.failing(TimedOut("no answer"), Killed())

    def failing(self, *errors):
        def fail(*_):
            if self.faulty and self.random.random() < 0.06:
                raise self.random.choice(errors)

        return fail

    def change_at_random(self):
        dice, now = self.random, self.stage.now
        chosen = dice.sample(WORKLOADS, dice.choice((0, 0, 0, 1, 1, 2, 8)))
        problem = dice.choice((*PROBLEMS, None, None, None, None))
        for namespace, name in chosen:
            old = self.pending.pop(key := key_of(namespace, f"Deployment/{name}"), None)
            if problem:
                since, serving = old.since if old else now, dice.choice((0, 2, 2, 5))
                self.pending[key] = finding(name, since, namespace=namespace, serving=serving, **problem)
        self.pods_unknown = dice.random() < (0.7 if self.pods_unknown else 0.03)
        if dice.random() < 0.02 and self.stage.parents:
            dice.choice(self.stage.parents).deleted = True
        if dice.random() < 0.05 and self.stage.state.groups:
            snoozed = partial(
                lifecycle.snooze, group_id=dice.choice(list(self.stage.state.groups)), now=self.stage.view.now
            )
            with suppress(Killed):
                self.stage.store.update(snoozed)

    def tick(self):
        stage = self.stage
        # Stale data shows nothing Pending, which is the most tempting way to be wrong.
        findings, gaps = ((), {Kind.POD: Gap.STALE}) if self.pods_unknown else (self.pending.values(), None)
        try:
            stage.tick(*findings, gaps=gaps)
            ticked = True
        except Killed:
            stage.restart()
            ticked = False
        loud = [key for key, waiting in self.pending.items() if not waiting.queued]
        self.unclear_at |= dict.fromkeys(self.unclear_at if self.pods_unknown else loud, stage.now)
        if ticked:
            self.check(stage.state)

    def check(self, state):
        stage = self.stage
        assert max(Counter(key for t in state.groups.values() for key in t.records).values(), default=0) <= 1
        assert len(state.group_ids()) <= grouping.MAX_RECORDS
        assert len(state.groups) <= grouping.MAX_GROUPS + 2
        for group in state.groups.values():
            assert len(group.delivery.queued) <= 6
            if group.ending and group.ending.resolved and group.ending.at == stage.view.now:
                for key in group.records:
                    assert stage.now - self.unclear_at[key] > stage.config.resolve_after, "resolved falsely"
                    assert key not in self.pending, "resolved falsely"
        held = {m.key for t in state.groups.values() if not t.ending for m in stage.view.members(t, state)}
        assert {key for key, waiting in stage.view.firing.items() if waiting.due} <= held, "an alert was lost"
        for past in state.history:
            assert self.past.setdefault(past.id, past) == past, "the record was rewritten"
            assert past.id not in state.groups
        for channel, times in state.parents_posted.items():
            assert len(times) <= grouping.STORM_PARENTS + 3, f"{channel} got too many parents"


@pytest.mark.parametrize("cramped", [False, True], ids=["roomy", "cramped"])
@pytest.mark.parametrize("seed", range(15))
def test_no_alert_is_lost_repeated_or_falsely_resolved(seed, cramped, monkeypatch):
    if cramped:
        for module in (grouping, lifecycle):
            monkeypatch.setattr(module, "MAX_GROUPS", 4)
            monkeypatch.setattr(module, "MAX_RECORDS", 8)
        monkeypatch.setattr(grouping, "STORM_PARENTS", 1)
    history = History(seed)
    stage = history.stage
    for _ in range(200):
        history.change_at_random()
        history.tick()

    history.faulty = history.pods_unknown = False
    for namespace, name in (("shop", "late"), ("data", "late"), ("shop", "later")):
        history.arrived_last.add(key := key_of(namespace, f"Deployment/{name}"))
        history.pending[key] = finding(name, stage.now, namespace=namespace, root=Root("late", "It is late"))
        history.tick()
    for _ in range(80):
        history.tick()
    open_groups = [group for group in stage.state.groups.values() if not group.ending]
    assert sorted(p.id for p in stage.parents if is_open(p)) == sorted(
        stage.slack.said[t.delivery.ts].id for t in open_groups
    )
    for group in open_groups:
        for member in stage.view.members(group, stage.state) if group.grouping is not Grouping.OVERFLOW else ():
            record, thread = group.records[member.key], [stage.slack.said[group.delivery.ts]]
            thread += [said for said in stage.replies if said.thread_ts == group.delivery.ts]
            if not group.snooze.covers(member.key, stage.view.now - 900):
                assert record.notified_cause == member.primary.cause, "a change of cause was lost"
                pinged = any(member.destination.mention in said.pings for said in thread)
                assert pinged or member.severity is Severity.SERVING, "a route was never pinged"
            assert member.severity is not Severity.DOWN or record.notified_severity is Severity.DOWN, "no escalation"
    by_root = Counter(
        (group.channel, root)
        for group in open_groups
        for root in {record.root for key, record in group.records.items() if key in history.arrived_last}
    )
    assert cramped or list(by_root.values()) == [1], "one root is several alerts"

    history.pending = {}
    for _ in range(35):
        history.tick()
    assert stage.state.groups == {}
    assert not any(is_open(parent) for parent in stage.parents)
    assert max(Counter(said.id for said in stage.slack.said.values() if not said.deleted).values()) == 1
    parents = Counter(parent.id.partition("-")[0] for parent in stage.parents)
    assert max(parents.values()) == 1, "a thread has two parents"
    assert {parent.id.partition("-")[0] for parent in stage.parents} <= {past.id for past in stage.state.history}
