import pytest

from bot.config import DrainMark
from bot.explain.diagnose import recheck
from bot.fixes.undo import undo_commands
from bot.model.change import FixKind, Target, Tier
from bot.model.errors import Refusal
from bot.model.kinds import Kind, Ref
from bot.model.snapshot import Gap, Site
from bot.render.wording import fix_summary
from tests.answers import assert_shows, card, fix_of
from tests.builders import cluster, condition, daemon_set, deployment, make, node, pod, spec, spread

BALANCERS = "node.kubernetes.io/exclude-from-external-load-balancers"
MCO = "machineconfiguration.openshift.io/"
UPGRADE = {"labels": {"upgrade.cattle.io/node": "n1"}}


def cordoned(name="n1", *, notes=None, minutes=180, **more):
    return node(name, cordoned=minutes, **{"meta": {"annotations": notes or {}}} | more)


def kured_lock(holder):
    return make("DaemonSet", "kube-system/kured", {"annotations": {"weave.works/kured-node-lock": holder}})


WITHHELD = {
    "Cluster Autoscaler": (cordoned(taints=["ToBeDeletedByClusterAutoscaler=1"]), "Cluster Autoscaler"),
    "Karpenter 1.x": (cordoned(taints=["karpenter.sh/disrupted"]), "Karpenter"),
    "Karpenter 0.37": (cordoned(taints=["karpenter.sh/disruption=disrupting"]), "Karpenter"),
    "Karpenter terminating": (cordoned(labels={BALANCERS: "karpenter"}), "Karpenter"),
    "EKS by label": (cordoned(labels={BALANCERS: "true"}), "node group"),
    "EKS by taint": (cordoned(taints=["eks.amazonaws.com/nodegroup=unschedulable"]), "EKS"),
    "GKE by taint": (cordoned(taints=["cloud.google.com/impending-node-termination"]), "GKE"),
    "GKE by label": (cordoned(labels={"cloud.google.com/active-node-maintenance": "ONGOING"}), "GKE"),
    "AKS": (cordoned(labels={"kubernetes.azure.com/upgrade-status": "Quarantined"}), "AKS"),
    "kured's annotation": (cordoned(notes={"weave.works/kured-reboot-in-progress": "now"}), "kured"),
    "kured's lock": ([cordoned(), kured_lock('{"nodeID":"n1"}')], "kured"),
    "kured's lock for several": (
        [cordoned(), kured_lock('{"maxOwners":2,"locks":[{"nodeID":"n0"},{"nodeID":"n1"}]}')],
        "kured",
    ),
    **{
        why: (cordoned(taints=[f"aws-node-termination-handler/{why}=1"]), "termination-handler")
        for why in ("spot-itn", "scheduled-maintenance", "asg-lifecycle-termination", "rebalance-recommendation")
    },
    "Cluster API": (cordoned(taints=["node.cluster.x-k8s.io/outdated-revision:PreferNoSchedule"]), "Cluster API"),
    "OpenShift's state": (cordoned(notes={f"{MCO}state": "Working"}), "OpenShift"),
    "OpenShift's config": (cordoned(notes={f"{MCO}currentConfig": "a", f"{MCO}desiredConfig": "b"}), "OpenShift"),
    "OpenShift's drain": (cordoned(notes={f"{MCO}lastAppliedDrain": "a", f"{MCO}desiredDrain": "b"}), "OpenShift"),
    "kOps": (cordoned(taints=["kops.k8s.io/scheduled-for-update:PreferNoSchedule"]), "kOps"),
    "system-upgrade-controller": ([cordoned(), make("Job", "system/apply", UPGRADE)], "system-upgrade-controller"),
    "pods are still terminating": ([cordoned(), pod("batch/x", on="n1", leaving=0)], "terminating"),
    "not Ready": (cordoned(ready="False"), "NotReady"),
    "under pressure, though not tainted yet": (cordoned(pressure="MemoryPressure"), "MemoryPressure"),
}
TIERS = {
    "an old cordon by kubectl": (cordoned(), Tier.ONE_CLICK),
    "15 minutes are enough": (cordoned(minutes=15), Tier.ONE_CLICK),
    "14 are not": (cordoned(minutes=14), Tier.CONFIRM),
    "made by a program": (cordoned(by="manager"), Tier.CONFIRM),
    "of unknown make": (cordoned(by=None), Tier.CONFIRM),
    "a control-plane node": (cordoned(labels={"node-role.kubernetes.io/control-plane": "true"}), Tier.CONFIRM),
    "of unknown age": (node("n1", unschedulable=True), Tier.CONFIRM),
    "a candidate for removal is not being removed": (
        cordoned(taints=["DeletionCandidateOfClusterAutoscaler:PreferNoSchedule"]),
        Tier.ONE_CLICK,
    ),
    "kured holds another node": ([cordoned(), kured_lock('{"nodeID":"n10"}')], Tier.ONE_CLICK),
    "OpenShift is done": (
        cordoned(notes={f"{MCO}state": "Done", f"{MCO}currentConfig": "a", f"{MCO}desiredConfig": "a"}),
        Tier.ONE_CLICK,
    ),
    "the upgrade Job is done": (
        [cordoned(), make("Job", "system/apply", UPGRADE, status={"conditions": [condition("Complete")]})],
        Tier.ONE_CLICK,
    ),
}
SPREADING = spec(topologySpreadConstraints=[spread()])
FEWEST = {
    "one is enough": ([cordoned("n1"), cordoned("n2"), deployment(pending=4)], "n1", 4),
    "the one that is large enough": ([cordoned("n1"), cordoned("n2", cpu="8"), deployment(pending=6)], "n2", 6),
    "two of three": ([cordoned("n1"), cordoned("n2"), cordoned("n3"), deployment(pending=5)], "n1 n2", 5),
    "four of six": ([[cordoned(f"n{i}", cpu="1") for i in range(6)], deployment(pending=4)], "n0 n1 n2 n3", 4),
    "one more for a pod that goes first": (
        [[cordoned(f"n{i}") for i in range(4)], deployment(), pod("batch/vip", "4", priority=9)],
        "n0 n1",
        1,
    ),
    "all that there is": ([cordoned("n1"), deployment(pending=20)], "n1", 4),
    "not one that is being drained": (
        [cordoned("n1", labels={BALANCERS: "true"}), cordoned("n2"), deployment(pending=8)],
        "n2",
        4,
    ),
    "of equals, the one in no doubt": ([cordoned("n1", minutes=1), cordoned("n2"), deployment()], "n2", 1),
    "one in each zone of a spread": (
        [
            cordoned("a1", zone="a"),
            cordoned("a2", zone="a"),
            cordoned("b1", zone="b"),
            deployment(SPREADING, pending=4),
        ],
        "a1 b1",
        4,
    ),
}
MOVED_ON = {
    "gone": ([node("n2", used="4"), deployment()], "gone"),
    "replaced": ([cordoned(meta={"uid": "another"}), deployment()], "replaced"),
    "uncordoned": ([node("n1"), deployment()], "no longer cordoned"),
    "unhealthy": ([cordoned(ready="False"), deployment()], "NotReady"),
    "being drained": ([cordoned(taints=["karpenter.sh/disrupted"]), deployment()], "Karpenter"),
    "full": ([cordoned(used="4"), deployment()], "no longer places"),
    "nothing waits": ([cordoned(), node("n2"), deployment(pending=0, on=["n2"])], "waits"),
    "there is room elsewhere": ([cordoned(), node("n2"), deployment()], "verified|no longer places"),
    "a pod of higher priority would take the room": (
        [cordoned(), deployment(), pod("batch/vip", "4", priority=9)],
        "no longer places",
    ),
}


def click(snapshot, *names):
    targets = tuple(Target(found.ref, found.uid) for name in names for found in node(name))
    return recheck(snapshot, Ref(Kind.DEPLOYMENT, "shop", "web"), FixKind.UNCORDON, targets)


@pytest.mark.parametrize(("objects", "who"), WITHHELD.values(), ids=list(WITHHELD))
def test_withheld_as_button_and_as_command(objects, who):
    tolerant = spec(tolerations=[{"key": "node.kubernetes.io/not-ready", "operator": "Exists"}])

    for workload in deployment(), deployment(tolerant):
        diagnosis = card(objects, workload)
        assert not any(fix.button for fix in diagnosis.fixes)
        assert_shows(diagnosis, [who, "!kubectl uncordon", "!tolerations/-", "!/tolerations"])
        with pytest.raises(Refusal, match=who):
            click(cluster(objects, workload), "n1")


@pytest.mark.parametrize(
    ("mark", "withheld"),
    [
        ({"taint": "ours/t"}, True),
        ({"label": "ours/l", "value": "yes"}, True),
        ({"annotation": "ours/a"}, True),
        ({"label": "ours/l", "value": "no"}, False),
    ],
    ids=str,
)
def test_marks_from_the_config(mark, withheld):
    marked = cordoned(taints=["ours/t:PreferNoSchedule"], labels={"ours/l": "yes"}, notes={"ours/a": ""})

    diagnosis = card(marked, deployment(), drain_marks=(DrainMark("Nightly patcher", **mark),))

    assert_shows(diagnosis, ["Nightly patcher", "!kubectl uncordon"] if withheld else ["kubectl uncordon n1"])


@pytest.mark.parametrize(("objects", "tier"), TIERS.values(), ids=list(TIERS))
def test_tiers(objects, tier):
    button = fix_of(card(objects, deployment()), "uncordon").button

    assert button.tier is tier
    assert bool(button.warning) is (tier is Tier.CONFIRM)
    assert click(cluster(objects, deployment()), "n1").button == button


@pytest.mark.parametrize("gaps", [{"DaemonSet": Gap.FORBIDDEN}, {"Pod": Gap.UNREADABLE}], ids=["locks", "pods"])
def test_marks_that_we_could_not_look_for_allow_no_button(gaps):
    diagnosis = card(cordoned(), deployment(), gaps=gaps)

    assert (fix_of(diagnosis, "uncordon").button, fix_of(diagnosis, "uncordon").clears) == (None, None)


@pytest.mark.parametrize(("objects", "names", "clears"), FEWEST.values(), ids=list(FEWEST))
def test_the_fewest_nodes(objects, names, clears):
    diagnosis = card(objects)
    fix = diagnosis.fixes[0]

    assert fix.commands == tuple(f"kubectl uncordon {name}" for name in names.split())
    assert fix.clears == clears
    assert f"{clears} of {len(diagnosis.finding.pods)}" in fix_summary(fix)
    assert undo_commands(fix.kind, [target.ref for target in fix.button.targets], Site()) == (
        f"kubectl cordon {names}",
    )
    assert click(cluster(objects), *names.split()).button == fix.button


def test_the_card_tells_the_cordons_history_in_a_large_cluster_too():
    full = [node(f"x{i}", used="4") for i in range(20)]

    assert_shows(card(full, cordoned(), daemon_set(spec(), on=["n1"]), deployment()), ["3 h ago by kubectl, emptied"])
    assert_shows(card(full, cordoned(used="1"), deployment()), ["1 pod still on it"])


def test_the_write_has_a_precondition_and_changes_one_field():
    (request,) = fix_of(card(cordoned(), deployment()), "uncordon").button.requests

    assert [(step["op"], step["path"]) for step in request.operations] == [
        ("test", "/metadata/uid"),
        ("test", "/metadata/resourceVersion"),
        ("remove", "/spec/unschedulable"),
    ]


@pytest.mark.parametrize(("objects", "why"), MOVED_ON.values(), ids=list(MOVED_ON))
def test_a_click_is_refused_when_the_cluster_has_moved_on(objects, why):
    with pytest.raises(Refusal, match=why):
        click(cluster(objects), "n1")


@pytest.mark.parametrize(
    ("names", "why"),
    [(["n1", "n2"], "smaller"), ([], "between"), (["n1", "n1"], "different"), ([f"n{i}" for i in range(13)], "12")],
)
def test_a_click_changes_no_more_than_it_must(names, why):
    with pytest.raises(Refusal, match=why):
        click(cluster(cordoned("n1"), cordoned("n2"), deployment()), *names)


@pytest.mark.parametrize("kind", ["Node", "Pod"])
def test_a_click_is_refused_on_stale_data(kind):
    with pytest.raises(Refusal, match="out of date"):
        click(cluster(cordoned(), deployment(), gaps={kind: Gap.STALE}), "n1")
