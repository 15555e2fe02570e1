"""Rules from Kubernetes 1.35 on, and a version newer than we know."""

import pytest

from bot.diagnosis.caveats import SchedulerIsBehind
from bot.diagnosis.links.placement.tolerations import TolerationMisses
from bot.diagnosis.outlook import PodsLeaving, Preempting
from bot.diagnosis.unplaced_evidence import BeingBound, NextInLine, SchedulerSays
from bot.diagnosis.unverifiable import InPodGroup, NewerVersion, UnknownRule
from bot.explain.offline import explain_text
from bot.forecast.forecast import forecast
from bot.model.forecast import Drain
from bot.model.placement import Taint, Toleration
from bot.model.requests import NEWEST, OLDEST, dotted
from bot.model.snapshot import Gap
from bot.scheduling.plugins.node_declared_features import RESTART_ALL, USER_NAMESPACE_ON_HOST
from bot.services.doctor.cluster_checks import check_version
from bot.services.doctor.findings import Grade
from tests.answers import Like, assert_holds, assert_shows, blockers, card, evidence, fitting, fix_of
from tests.builders import EBS, attach_limit, bound, cluster, container, deployment, make, node, pod, spec
from tests.incidents.newer import IN_GANG, INSISTS, NO_DRIVER, NO_FEATURES, RESTARTS_ALL, declaring
from tests.incidents.parts import PREEMPTED
from tests.simulation.runs import WEB, counts, scale, simulate

NEWER = (NEWEST[0], NEWEST[1] + 1)
CORDONED = "0/1 nodes are available: 1 node(s) were unschedulable."
TAINTED = "0/1 nodes are available: 1 node(s) had untolerated taint(s)."
NOMINATED = {"nominatedNodeName": "n1"}

# (operator, the toleration's value, the taint's, whether it is tolerated)
RANGES = [
    *(("Gt", "900", "950", True), ("Gt", "950", "950", False), ("Gt", "950", "900", False)),
    *(("Lt", "950", "900", True), ("Lt", "950", "950", False), ("Lt", "900", "950", False)),
    *(("Gt", "9", "10", True), ("Lt", "0", "-1", True), ("Gt", "1", str(2**63 - 1), True)),
    *(("Gt", "1", value, False) for value in ("", "high", "2.5", "02", "+2", "2_0", "\u0663", str(2**63), "9" * 5000)),
    ("Gt", "low", "2", False),
    ("Ge", "1", "2", False),
]


@pytest.mark.parametrize(("operator", "own", "theirs", "expected"), RANGES, ids=lambda value: str(value)[:20])
def test_a_toleration_can_compare_numbers(operator, own, theirs, expected):
    assert Toleration("sla", operator, own).tolerates(Taint("sla", theirs, "NoSchedule")) is expected


def above(value, **more):
    return {"tolerations": [{"key": "sla", "operator": "Gt", "value": value, **more}], "said": TAINTED}


def test_a_range_picks_among_tainted_nodes():
    nodes = [node("gold", taints=["sla=999"]), node("spot", taints=["sla=800"]), node("other", taints=["tier=999"])]

    assert fitting(nodes, pod(**above("950"))) == ["gold"]


@pytest.mark.parametrize("value", ["950", "800"])
def test_a_range_is_never_advised_away(value):
    pool = {"pool": "spot"}
    diagnosis = card(node("n1", taints=["sla=800"], labels=pool), deployment(spec(nodeSelector=pool, **above(value))))

    assert not evidence(diagnosis, TolerationMisses)
    assert not fix_of(diagnosis, "add-toleration")
    assert_shows(diagnosis, [f"sla above {value}"])


def test_a_range_with_the_wrong_effect_is_corrected():
    diagnosis = card(node("n1", taints=["sla=999"]), deployment(spec(**above("950", effect="NoExecute"))))

    assert evidence(diagnosis, TolerationMisses)
    assert fix_of(diagnosis, "add-toleration").clears == 1


IN_AN_INIT_CONTAINER = {"initContainers": RESTARTS_ALL["containers"]}
ON_HOST = {"hostNetwork": True, "hostUsers": False}
ALL = ["old", "new", "newest"]
FEATURES = {
    "restarting all containers": (RESTARTS_ALL, ["new", "newest"]),
    "in an init container": (IN_AN_INIT_CONTAINER, ["new", "newest"]),
    "restarting one needs nothing": ({"containers": [container(restartPolicyRules=[{"action": "Restart"}])]}, ALL),
    "a user namespace on the host's network": (ON_HOST, ["newest"]),
    "the host's network alone": ({"hostNetwork": True}, ALL),
    "a user namespace alone": ({"hostUsers": False}, ALL),
}


@pytest.mark.parametrize("version", [(1, 35), (1, 36)])
@pytest.mark.parametrize(("fields", "fits"), FEATURES.values(), ids=list(FEATURES))
def test_declared_features(fields, fits, version):
    nodes = [node("old"), declaring("new", RESTART_ALL), declaring("newest", RESTART_ALL, USER_NAMESPACE_ON_HOST)]

    assert set(fitting(nodes, pod(**fields), version=version)) == set(fits)


@pytest.mark.parametrize(("version", "fits"), [((1, 35), ["n1"]), ((1, 36), [])])
def test_where_no_node_declares_anything_the_version_tells_whether_the_filter_is_on(version, fits):
    assert fitting(node("n1"), pod(**RESTARTS_ALL), version=version) == fits


def test_the_nodes_with_the_feature_are_the_candidates():
    said = "0/2 nodes are available: 1 Insufficient cpu, 1 node(s) didn't match Pod's required features."
    nodes = [node("old"), declaring("new", RESTART_ALL, used="4")]
    diagnosis = card(nodes, deployment(spec(said=said, **RESTARTS_ALL)))

    assert (diagnosis.finding.cause, diagnosis.scheduler_check) == ("insufficient-resources", "agrees")
    assert_shows(diagnosis, [f"without {RESTART_ALL}"])


def test_a_feature_that_we_do_not_know_is_left_to_the_scheduler():
    diagnosis = card(node("n1"), pod(said=NO_FEATURES))

    assert (diagnosis.finding.cause, diagnosis.scheduler_check) == ("node-features", "unmodelled")
    assert_holds(diagnosis, Like(UnknownRule), Like(SchedulerSays))


OTHER_DRIVER = make("CSINode", "n1", spec={"drivers": [{"name": "nfs.csi.k8s.io"}]})
DRIVERS = {
    "registered": ([INSISTS, attach_limit("n1", 5)], {}, []),
    "only another is": ([INSISTS, OTHER_DRIVER], {}, ["volume-driver"]),
    "the node has no CSINode": ([INSISTS], {}, ["volume-driver"]),
    "unless those were not read": ([INSISTS], {"CSINode": Gap.FORBIDDEN}, []),
    "the driver does not insist": ([make("CSIDriver", EBS), OTHER_DRIVER], {}, []),
    "the limit still holds": ([INSISTS, attach_limit("n1", 0)], {}, ["volume-limit"]),
}


@pytest.mark.parametrize(("things", "gaps", "causes"), DRIVERS.values(), ids=list(DRIVERS))
def test_a_driver_can_keep_pods_off_nodes_that_lack_it(things, gaps, causes):
    assert blockers(node("n1"), bound(), pod(claims=["data"]), things, gaps=gaps) == {"n1": causes}


def test_a_missing_driver_is_tallied_as_the_scheduler_does():
    assert card(node("n1"), INSISTS, bound(), pod(claims=["data"], said=NO_DRIVER)).scheduler_check == "agrees"


@pytest.mark.parametrize(
    ("version", "drivers", "clears"),
    [((1, 36), OTHER_DRIVER, 1), ((1, 37), OTHER_DRIVER, None), ((1, 37), attach_limit("n1", 5), 1)],
)
def test_an_unread_csi_driver_matters_only_if_a_node_lacks_it(version, drivers, clears):
    things = [node("n1", cordoned=60), drivers, bound(), pod(claims=["data"], said=CORDONED)]
    fix = fix_of(card(things, gaps={"CSIDriver": Gap.FORBIDDEN}, version=version), "uncordon")

    assert (fix and fix.clears) == clears


GROWING = {
    "a feature": ([node("n1", "64"), declaring("n2", RESTART_ALL, cpu="2")], RESTARTS_ALL, (2, 2, 0)),
    "a driver": (
        [node("n1", "64"), node("n2", "2"), attach_limit("n2", 5), INSISTS, bound(accessModes=["ReadWriteMany"])],
        {"claims": ["data"]},
        (2, 2, 0),
    ),
    "a range": ([node("n1", "64", taints=["sla=1"]), node("n2", "2", taints=["sla=9"])], above("5"), (2, 2, 0)),
    "a gang is not placed": ([node("n1", "64"), node("n2")], IN_GANG, (1, 3, 0)),
}


@pytest.mark.parametrize(("things", "fields", "expected"), GROWING.values(), ids=list(GROWING))
def test_the_simulation_counts_the_same_rules(things, fields, expected):
    web = deployment(spec(**fields), pending=0, on=["n2"])

    assert counts(simulate([things, web], WEB, scale(4)), WEB) == expected


@pytest.mark.parametrize(
    "said",
    [
        CORDONED,
        "pod group is unschedulable",
        "pod group is unschedulable, pod group preemption: No preemption victims found for incoming preemptor",
        "minCount (4) cannot be satisfied: 1 scheduled, 2 remaining",
    ],
)
def test_what_blocks_a_member_of_a_gang_is_named_and_no_fix_is_verified(said):
    diagnosis = card(node("n1", cordoned=60), deployment(spec(said=said, **IN_GANG)))

    assert (diagnosis.finding.cause, diagnosis.scheduler_check) == ("cordoned", "unmodelled")
    assert_holds(diagnosis, InPodGroup("train"))
    assert not any(fix.clears or fix.button for fix in diagnosis.fixes)


@pytest.mark.parametrize("status", [{}, NOMINATED])
def test_a_young_member_of_a_gang_gets_no_all_clear(status):
    finding = card(node("n1"), pod(said=None, age=0, status=status, **IN_GANG)).finding

    assert (finding.cause, finding.outlook) == ("pod-group", None)


@pytest.mark.parametrize(("age", "cause", "outlook"), [(1, "starting", "clearing"), (12, "unknown", None)])
def test_a_nominee_that_was_never_refused_is_being_bound(age, cause, outlook):
    diagnosis = card(node("n1"), pod(said=None, age=age, status=NOMINATED))

    assert (diagnosis.finding.cause, diagnosis.finding.outlook) == (cause, outlook)
    assert_holds(diagnosis, Like(BeingBound, node="n1"))
    assert_shows(diagnosis, ["!preempt"])


@pytest.mark.parametrize(
    ("version", "status", "said"),
    [((1, 34), {}, Preempting), ((1, 35), {}, PodsLeaving), ((1, 35), PREEMPTED, Preempting)],
)
def test_only_the_victim_proves_a_preemption(version, status, said):
    leaving = pod("batch/old", "4", on="n1", leaving=0, status=status)

    assert evidence(card(node("n1"), leaving, pod(priority=9, status=NOMINATED), version=version), said)


@pytest.mark.parametrize(
    ("version", "said", "check", "caveats", "clears"),
    [
        (NEWEST, TAINTED, "stale", (SchedulerIsBehind(),), 1),
        (NEWER, TAINTED, "unmodelled", (NewerVersion(NEWER),), None),
        (NEWER, CORDONED, "agrees", (), 1),
    ],
)
def test_on_a_newer_version_a_disagreement_is_put_down_to_that(version, said, check, caveats, clears):
    diagnosis = card(node("n1", cordoned=60), deployment(spec(said=said)), version=version)
    fix = fix_of(diagnosis, "uncordon")

    assert (diagnosis.scheduler_check, diagnosis.caveats, fix and fix.clears) == (check, caveats, clears)


def test_a_newer_scheduler_is_not_overruled():
    diagnosis = card(node("n1"), pod(), version=NEWER)

    assert diagnosis.finding.cause == "insufficient-resources"
    assert_holds(diagnosis, Like(SchedulerSays), NewerVersion(NEWER))


def test_a_nominees_old_refusal_is_not_taken_for_a_new_rule():
    assert_holds(card(node("n1"), pod(status=NOMINATED), version=NEWER), NextInLine("n1"))


@pytest.mark.parametrize(("version", "warns"), [((1, 28), True), (OLDEST, False), (NEWEST, False), (NEWER, True)])
def test_doctor_warns_of_a_version_that_we_do_not_know(version, warns):
    assert [result.grade for result in check_version(version)] == [Grade.WARN] * warns


PASTES = {
    NO_FEATURES: "node-features",
    NO_DRIVER: "volume-driver",
    "Warning FailedScheduling 1m default-scheduler pod group is unschedulable": "pod-group",
    "FailedScheduling default-scheduler minCount (4) cannot be satisfied: 1 scheduled, 2 remaining": "pod-group",
    f"Pod was rejected: Pod requires node features that are not available: {RESTART_ALL}": "node-features",
    "0/1 nodes are available: 1 Insufficient cpu. preemption: found a potential placement for pod on node n1, "
    "preempting 2 victims": "insufficient-resources",
}


@pytest.mark.parametrize(("paste", "cause"), PASTES.items())
def test_the_new_messages_are_read(paste, cause):
    assert explain_text(paste).finding.causes == (cause,)


def drained(things, fields, **site):
    web = deployment(spec(**fields), pending=0, on=["going"])
    going = declaring("going", RESTART_ALL)
    return forecast(cluster(going, things, web, **site), Drain(("going",)))


DRAINS = {
    "the other node has the feature": (declaring("n1", RESTART_ALL), RESTARTS_ALL, "safe"),
    "it lacks it": (node("n1"), RESTARTS_ALL, "unsafe"),
    "it has the driver": ([node("n1"), attach_limit("n1", 5), INSISTS, bound()], {"claims": ["data"]}, "safe"),
    "it lacks that": ([node("n1"), OTHER_DRIVER, INSISTS, bound()], {"claims": ["data"]}, "unsafe"),
    "its taint is in range": (node("n1", taints=["sla=9"]), above("5"), "safe"),
    "or is not": (node("n1", taints=["sla=1"]), above("5"), "unsafe"),
    "a gang": (node("n1"), IN_GANG, "unknown"),
}


@pytest.mark.parametrize(("things", "fields", "verdict"), DRAINS.values(), ids=list(DRAINS))
def test_a_forecast_counts_the_same_rules(things, fields, verdict):
    assert drained(things, fields).verdict == verdict


def test_a_forecast_says_that_it_assumes_a_newer_version_to_be_the_same():
    known, newer = (drained(node("n1"), {}, version=version).assumptions for version in (NEWEST, NEWER))

    (added,) = set(newer) - set(known)
    assert dotted(NEWER) in added.describe()
