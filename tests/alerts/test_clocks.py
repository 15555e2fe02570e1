"""The subject of an alert, and the clock that runs while it is short of pods."""

from datetime import timedelta

import pytest

from bot.model.cause import Cause, Outlook
from bot.model.diagnosis import Root
from bot.model.kinds import Ref
from tests.alerts import objects
from tests.alerts.stage import FULL, START, Stage, finding, is_open
from tests.builders import make, owned_by, pod

PRUNE = Ref("CronJob", "shop", "prune", "batch")
IMAGE = {"cause": Cause.IMAGE_PULL, "outlook": Outlook.NEEDS_CHANGE, "root": Root("image:x", "x cannot be pulled")}
STARTING = {"cause": Cause.STARTING, "outlook": Outlook.CLEARING}


def run(number, since, **fields):
    return finding(f"prune-{number}", since, pods=1, workload=f"Job/prune-{number}", job_owner=PRUNE, **fields)


def job(stage, number, **status):
    meta = owned_by("CronJob", "prune", apiVersion="batch/v1") | {"creationTimestamp": stage.now.isoformat()}
    stage.snapshot = stage.snapshot.changed([make("Job", f"prune-{number}", meta, status=status)])


def first_alert(stage):
    return (stage.parents[0].at - START.timestamp()) / 60 if stage.parents else None


CHURN = {
    "stuck pods that are replaced": ({}, False, 5),
    "also while some others start": ({}, True, 5),
    "a stuck rollout whose pod is replaced": ({"serving": 5}, False, 5),
    "a rollout that moves": ({"serving": 5}, True, None),
    "pods that never finish starting": (STARTING, False, 15),
    "a long rolling update": (STARTING, True, None),
}


@pytest.mark.parametrize(("fields", "some_start", "minutes"), CHURN.values(), ids=list(CHURN))
def test_replacing_pods_restarts_no_clock(fields, some_start, minutes):
    stage = Stage()
    for minute in range(30):
        if some_start:
            stage.snapshot = stage.snapshot.changed([objects.pod(f"db-{minute}", "n1", born=minute)])
        stage.run(1, finding(since=stage.now, workload="StatefulSet/db", **fields))

    assert first_alert(stage) == minutes


def test_a_workload_that_recovered_in_between_starts_afresh():
    stage = Stage()
    stage.run(4, finding(workload="StatefulSet/db"))
    stage.snapshot = stage.snapshot.changed([objects.pod("db-0", "n1")])
    stage.tick()

    stage.run(6, finding(since=stage.now, workload="StatefulSet/db"))

    assert first_alert(stage) == 9.5


def test_the_runs_of_a_cron_job_are_one_alert():
    stage, runs = Stage(), []
    for number in range(12):
        runs.append(run(number, stage.now, **IMAGE))
        stage.run(2, *runs)

    [parent] = stage.parents
    assert parent.text.startswith("⏸ shop/prune: 12 pods Pending for 22 min") and "more cause" not in parent.text
    assert stage.replies == []


@pytest.mark.parametrize(("succeed", "minutes"), [(False, 5), (True, None)])
def test_a_cron_job_whose_runs_replace_each_other(succeed, minutes):
    stage = Stage()
    for number in range(20):
        job(stage, number, succeeded=int(succeed))
        began = stage.now
        stage.tick(run(number, began, **STARTING))
        stage.tick(run(number, began))

    assert first_alert(stage) == minutes


def test_an_hourly_job_that_meets_its_deadline_is_one_alert_until_a_run_succeeds():
    stage = Stage(remind_after=timedelta())
    for hour in range(4):
        job(stage, hour, conditions=[{"type": "Failed", "status": "True", "reason": "DeadlineExceeded"}])
        stage.run(2, run(hour, stage.now, **IMAGE))
        stage.run(58)
    assert (first_alert(stage), [is_open(parent) for parent in stage.parents]) == (60.5, [True])

    job(stage, 4, succeeded=1)
    stage.run(3)

    assert "shop/prune: resolved within" in stage.parents[0].text


def test_a_sound_run_long_after_a_failed_one_is_quiet():
    stage = Stage()
    job(stage, 0, conditions=[{"type": "Failed", "status": "True", "reason": "DeadlineExceeded"}])
    stage.run(2, run(0, stage.now, **IMAGE))
    stage.run(58)

    job(stage, 1, active=1)
    stage.run(2, run(1, stage.now, **STARTING))

    assert stage.parents == []


@pytest.mark.parametrize(("fields", "minutes"), [(IMAGE, 5), ({}, None)], ids=["one fault", "waiting for room"])
def test_short_lived_bare_pods(fields, minutes):
    stage = Stage()
    for number in range(15):
        stage.run(2, finding(since=stage.now, workload=f"Pod/runner-{number}", desired=None, serving=None, **fields))

    assert (first_alert(stage), len(stage.parents)) == (minutes, bool(minutes))


@pytest.mark.parametrize(("starting", "minutes"), [("1", 5), ("8", None)], ids=["small ones start", "its like start"])
def test_short_lived_pods_that_starve_while_others_get_nodes(starting, minutes):
    stage = Stage()
    for number in range(15):
        born = {"creationTimestamp": stage.now.isoformat()}
        pods = [pod(f"runner-{number}-0", "8", meta=born), pod(f"other-{number}", starting, on="n1", meta=born)]
        stage.snapshot = stage.snapshot.changed(pods)
        bare = {"workload": f"Pod/runner-{number}-0", "desired": None, "serving": None}
        stage.run(2, finding(f"runner-{number}", stage.now, pods=1, root=FULL, **bare))

    assert first_alert(stage) == minutes


def test_alerts_of_single_runs_become_one_with_no_repeat():
    stage = Stage()
    alone = [finding(pods=1, workload=f"Job/prune-{number}", cause=Cause.IMAGE_PULL) for number in range(3)]
    stage.run(6, *alone)

    stage.run(6, *(run(number, START, cause=Cause.IMAGE_PULL) for number in range(3)))

    assert sorted(parent.text[0] for parent in stage.parents) == ["⏸", "⏹", "⏹"] and stage.replies == []
