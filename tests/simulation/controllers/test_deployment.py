"""How far a Deployment goes with a rollout or a new size, and which pods it gives up."""

import pytest

from bot.model.pod import Pod
from tests.builders import cluster, deployment, node, pod, spec, unstarted
from tests.simulation.runs import (
    TOO_LARGE,
    WEB,
    counts,
    delete,
    go_on,
    made,
    request,
    revisions_of,
    scale,
    simulate,
    with_pods,
)

ROOMY = node("n1", "64")


def rolling(surge, unavailable):
    return {"strategy": {"rollingUpdate": {"maxSurge": surge, "maxUnavailable": unavailable}}}


def serving(replicas, **more):
    return deployment(pending=0, on=["n1"] * replicas, **more)


def cannot_pull(name):
    return unstarted("ImagePullBackOff", 'Back-off pulling image "web:2"', key=name)


# name: (replicas, spec, old pods still Ready, new pods Pending)
STALLS = {
    "surge alone stops no pod": (4, rolling(1, 0), 4, 1),
    "a larger surge": (4, rolling(3, 0), 4, 3),
    "never more new pods than replicas": (2, rolling(5, 0), 2, 2),
    "unavailable alone adds no pod": (4, rolling(0, 2), 2, 2),
    "both": (4, rolling(1, 1), 3, 2),
    "surge rounds up and unavailable down": (10, rolling("25%", "25%"), 8, 5),
    "both default to a quarter": (10, {"strategy": {}}, 8, 5),
    "if both round to zero, one may be unavailable": (3, rolling(0, "10%"), 2, 1),
    "Recreate stops them all": (4, {"strategy": {"type": "Recreate"}}, 0, 4),
    "paused rolls nothing": (4, {"paused": True}, 4, 0),
}


@pytest.mark.parametrize(("replicas", "more", "ready", "pending"), STALLS.values(), ids=list(STALLS))
def test_a_rollout_to_pods_that_fit_nowhere(replicas, more, ready, pending):
    result = simulate([ROOMY, serving(replicas, **more)], WEB, request(TOO_LARGE))

    assert counts(result, WEB) == (ready, pending, 0)
    assert result.replicas[WEB].replaced == replicas - ready


@pytest.mark.parametrize(("more", "new"), [(rolling(1, 0), 1), (rolling(0, 1), 4)], ids=["surge", "in place"])
def test_on_a_full_node_an_old_pod_must_stop_first(more, new):
    assert len(made(simulate([node("n1"), serving(4, **more)], WEB, request("900m")), WEB)) == new


def test_old_pods_that_do_not_serve_go_first():
    things = [ROOMY, deployment(pending=1, on=["n1"] * 3, **rolling(0, 1))]

    assert counts(simulate(things, WEB, request(TOO_LARGE)), WEB) == (3, 1, 0)


def test_recreate_waits_for_an_old_pod_to_go():
    things = with_pods(serving(2, strategy={"type": "Recreate"}), pod("web-new-0", on="n1", leaving=0))

    assert counts(simulate([ROOMY, things], WEB, request("2")), WEB) == (0, 0, 2)


def test_a_terminating_pod_is_replaced_while_it_holds_its_room():
    things = with_pods(serving(4), pod("web-new-0", on="n1", leaving=0))

    assert counts(simulate([node("n1"), things], WEB), WEB) == (3, 1, 0)


@pytest.mark.parametrize(("replicas", "left"), [(2, {"web-new-0", "web-new-1"}), (1, {"web-new-0"})])
def test_scaling_down_takes_unplaced_pods_and_then_unready_ones(replicas, left):
    things = with_pods(serving(3), cannot_pull("web-new-1"), pod("web-new-2", TOO_LARGE))

    assert simulate([ROOMY, things], WEB, scale(replicas)).snapshot.objects_in(Pod, "shop").keys() == left


@pytest.mark.parametrize("replicas", [1, 3])
def test_a_paused_deployment_still_scales_its_present_revision(replicas):
    result = simulate([ROOMY, serving(2, paused=True)], WEB, scale(replicas))

    assert revisions_of(result, WEB) == ["new"] * replicas


@pytest.mark.parametrize("paused", [False, True])
def test_a_deleted_pod_of_a_stalled_rollout_comes_back_from_its_own_replica_set(paused):
    stalled = deployment(spec(TOO_LARGE), old=spec(), old_on=["n1", "n1"], paused=paused, **rolling(1, 0))

    result = simulate([ROOMY, stalled], WEB, delete("web-old-0"))

    assert counts(result, WEB) == (2, 1, 0)
    assert sorted(revisions_of(result, WEB)) == ["new", "old", "old"]


def test_an_edit_does_not_make_a_failing_revision_ready():
    result = simulate([ROOMY, with_pods(serving(1), cannot_pull("web-new-0"))], WEB, request("2"))

    assert counts(result, WEB)[0] == 0


def test_one_failing_pod_does_not_condemn_its_revision():
    result = simulate([ROOMY, with_pods(serving(2), cannot_pull("web-new-0"))], WEB, scale(3))

    assert counts(result, WEB) == (2, 0, 0)


def test_a_run_goes_on_from_the_result_of_another():
    rolled = simulate([ROOMY, serving(2)], WEB, request("2"))

    grown = go_on(rolled.snapshot, WEB, scale(3))
    again = go_on(grown.snapshot, WEB, request("3"))

    assert (counts(grown, WEB), grown.replicas[WEB].replaced) == ((3, 0, 0), 0)
    assert [each.spec.containers[0].request_of("cpu") for each in made(again, WEB)] == [3000] * 3


def test_the_oldest_revision_is_scaled_down_first():
    halfway = deployment(pending=0, on=["n1", "n1"], old=spec(), old_on=["n1", "n1"], **rolling(0, 1))

    result = simulate([ROOMY, halfway], WEB, request(TOO_LARGE))

    assert revisions_of(result, WEB) == ["new", "new", "old", "simulated"]


def test_a_replica_set_scales_down_where_its_pods_are_doubled():
    snapshot = cluster(node("n1"), node("n2"), deployment(pending=0, on=["n1", "n2", "n2"]))

    after = go_on(snapshot, WEB, scale(2)).snapshot

    assert [len(each.pods) for each in after.nodes.values()] == [1, 1]
