"""How questions, ticks and metrics share the processor."""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from types import SimpleNamespace

import pytest

from bot.config import Config, SlackConfig, WatchdogConfig
from bot.diagnosis import cases
from bot.model.diagnosis import Question
from bot.model.errors import NotPending
from bot.services.ask import asker as asking
from bot.services.ask.asker import Asker
from bot.services.ask.requests import AboutCluster, AboutTalk
from bot.services.ask.talk import ask_topic, read_names, read_talk
from bot.services.common import cpu_queue, metrics, surveys
from bot.services.common.cpu_queue import MAX_SMALL_PODS, CpuQueue
from bot.services.common.surveys import Surveys
from bot.services.watchdog import gauges
from bot.services.watchdog.duty import SlackHealth
from bot.services.watchdog.loop import Dependencies, Watchdog
from bot.services.watchdog.observer import ClusterObserver
from tests.alerts.stage import Stage
from tests.builders import NOW, budget, cluster, deployment, node, pod


@pytest.fixture
def storm(monkeypatch):
    """A cluster whose survey takes two seconds."""
    storm = SimpleNamespace(now=0, surveyed=0, things=[node("n1", cordoned=60), pod("shop/web")])
    real = surveys.survey

    def slow(snapshot):
        storm.now, storm.surveyed = storm.now + 2, storm.surveyed + 1
        return real(snapshot)

    def snapshot():
        return cluster(storm.things, cluster="prod")

    monkeypatch.setattr(surveys, "survey", slow)
    monkeypatch.setattr(surveys, "time", SimpleNamespace(monotonic=lambda: storm.now))
    storm.cache = SimpleNamespace(synced=True, site=snapshot().site, snapshot=snapshot, problem=str, with_kinds=None)
    storm.surveys = Surveys(timedelta(seconds=30))
    asker = Asker(Config(), {"prod": storm.cache}, {"prod": storm.surveys}, CpuQueue(["prod"]))
    storm.ask = lambda name: asker.ask(AboutCluster((Question(name, "shop"),), "prod"), "C1")
    storm.list = lambda namespace="": asker.ask(AboutCluster((Question("", namespace),), "prod"), "C1")
    return storm


def watchdog(storm, stage, leading):
    lease = SimpleNamespace(held=leading, out_of_reach=False, term=1, failing_for=lambda: None)
    config = WatchdogConfig(channel="C1", pending_for=timedelta(), unreachable_after=timedelta())
    storm.cache.api = SimpleNamespace(now=lambda: NOW)
    needs = Dependencies(SlackHealth(lambda: None), lease, stage.store, True, None)
    observer = ClusterObserver(storm.cache, storm.surveys, config, SlackConfig())
    return Watchdog(observer, stage.notifier, stage.orphans, needs, config)


@pytest.mark.parametrize("leading", [True, False])
def test_the_list_and_the_metrics_use_the_ticks_survey(storm, leading):
    storm.things += [pod(f"shop/more-{number}") for number in range(leading)]
    watchdog(storm, Stage(), leading).tick()
    storm.now += 20

    found = storm.list()

    gauge = metrics.REGISTRY.get_sample_value("pendingbot_pending_pods", {"cluster": "prod", "cause": "cordoned"})
    assert (len(found.findings), gauge, storm.surveyed) == (1 + leading, 1 + leading, 1)
    assert found.notes == ("This is prod as it was 22 s ago.",)


def test_nothing_is_pending_is_never_said_from_an_earlier_survey(storm):
    storm.list()
    with pytest.raises(NotPending):
        storm.list("bank")

    storm.things.append(pod("bank/pay"))

    assert [str(finding.workload) for finding in storm.list("bank").findings] == ["Pod/pay"]
    assert storm.surveyed == 1


def test_a_drain_that_is_blocked_since_the_last_survey_is_not_missed(storm):
    storm.things = [node("n1", cordoned=60), node("n2")]
    with pytest.raises(NotPending):
        storm.list()

    storm.things += [deployment(pending=0, on=["n1"]), budget()]

    assert [finding.blocking for finding in storm.list().findings] == [1]


def test_a_question_about_a_node_or_a_zone_gets_the_list(storm):
    storm.things += [node("db-host", zone="us-east-1a", cordoned=60)]
    storm.cache.refreshed = lambda _: storm.cache.snapshot()
    storm.cache.api = SimpleNamespace(context="prod")
    asker = Asker(Config(), {"prod": storm.cache}, {"prod": storm.surveys}, CpuQueue(["prod"]))
    said = ("is db-host dead?", "what is up in us-east-1a, team awesome?", "is the zone down?")

    answers = [ask_topic(read_talk(AboutTalk(text), asker, "C1"), asker, "C1") for text in said]
    answers.append(read_names(AboutCluster((Question("db-host"),)), asker, "C1"))

    assert [len(found.findings) for found in answers] == [1] * 4
    assert "not only about db-host" in answers[0].notes[0]


def test_a_survey_that_crashes_is_reported_once(storm, monkeypatch):
    monkeypatch.setattr(Surveys, "take", lambda *_: 1 / 0)
    crashing = watchdog(storm, stage := Stage(), leading=True)

    crashing.tick()
    crashing.tick()

    [said] = stage.parents
    assert "has not been able to watch prod" in said.text and "hit a bug" in said.text


def test_a_workload_that_meets_a_bug_is_alerted_and_costs_no_other_its_cause(storm, monkeypatch):
    real = cases.classify_unplaced
    storm.things += [pod("shop/odd", "2")]
    monkeypatch.setattr(cases, "classify_unplaced", lambda pods, s: 1 / 0 if pods[0].name == "odd" else real(pods, s))

    watchdog(storm, stage := Stage(), leading=True).tick()

    odd, web = sorted(parent.text for parent in stage.parents)
    assert "shop/odd: 1 pod Pending" in odd and "hit a bug" in odd
    assert "shop/web" in web and "cordoned" in web


@pytest.mark.parametrize("leading", [True, False])
def test_every_replica_exports_the_workloads_that_are_short(storm, leading, monkeypatch):
    def series():
        [family] = metrics.SHORT_PODS.collect()
        return {tuple(sample.labels.values()): sample.value for sample in family.samples}

    metrics.SHORT_PODS.clear()
    monkeypatch.setattr(gauges, "MAX_SERIES", 2)
    storm.things += [deployment(key="shop/api", pending=3), pod("shop/zzz")]
    watching = watchdog(storm, Stage(), leading)

    watching.tick()
    assert series() == {
        ("prod", "shop", "Deployment/api", "cordoned", "down"): 3,
        ("prod", "shop", "Pod/web", "cordoned", "unknown"): 1,
    }

    storm.things = storm.things[:1]
    watching.tick()
    assert series() == {}


def test_hard_questions_take_turns_and_a_small_one_waits_for_none(storm, monkeypatch):
    storm.things += deployment(key="shop/big", pending=MAX_SMALL_PODS + 1)
    begun, release, real = threading.Semaphore(0), threading.Event(), asking.explain_subjects

    def held(snapshot, question, asked):
        if question.name != "web":
            begun.release()
            release.wait()
        return real(snapshot, question, asked)

    monkeypatch.setattr(asking, "explain_subjects", held)
    monkeypatch.setattr(cpu_queue, "SLOW_SECONDS", 3600)
    with ThreadPoolExecutor(4) as people:
        try:
            hard = [people.submit(storm.ask, name) for name in ("big", "big-new", "big-new-7")]
            assert begun.acquire(timeout=30)
            assert people.submit(storm.ask, "web").result(30).diagnoses
            assert not begun.acquire(blocking=False)
        finally:
            release.set()

    assert all(answer.result().diagnoses for answer in hard)


def test_questions_that_prove_slow_hold_up_neither_a_small_one_nor_another_cluster(monkeypatch):
    queue, begun, release = CpuQueue(["big", "other"]), threading.Semaphore(0), threading.Event()
    monkeypatch.setattr(cpu_queue, "SLOW_SECONDS", 0.01)

    with ThreadPoolExecutor(6) as people:
        try:
            for hard in (True, False, False, False, False):
                people.submit(queue.run, "big", lambda: begun.release() or release.wait(), hard=hard)
                assert begun.acquire(timeout=30)
            assert people.submit(queue.run, "big", lambda: "small").result(30) == "small"
            assert people.submit(queue.run, "other", lambda: "hard", hard=True).result(30) == "hard"
        finally:
            release.set()


def test_a_question_that_fails_frees_its_lane(monkeypatch):
    queue = CpuQueue(["prod"])
    monkeypatch.setattr(cpu_queue, "SLOW_SECONDS", 3600)

    with pytest.raises(ZeroDivisionError):
        queue.run("prod", lambda: 1 / 0)

    assert queue.run("prod", lambda: "next") == "next"


def test_a_quick_question_is_not_overtaken(monkeypatch):
    queue, begun, overtaken = CpuQueue(["prod"]), threading.Event(), threading.Event()
    monkeypatch.setattr(cpu_queue, "SLOW_SECONDS", 3600)

    with ThreadPoolExecutor(1) as people:
        first = people.submit(queue.run, "prod", lambda: begun.set() or overtaken.wait(0.1))
        assert begun.wait(30)
        queue.run("prod", overtaken.set)

    assert first.result() is False
