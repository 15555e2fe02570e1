"""Rules of placement that count, select or tolerate the wrong thing."""

import pytest

from bot.diagnosis.chain import OwnCause
from bot.diagnosis.links.placement import (
    host_ports,
    pod_affinity,
    priority,
    rollout,
    selectors,
    tolerations,
    topology_keys,
    wide_selectors,
    zones,
)
from bot.diagnosis.links.placement import spread as spreads
from bot.explain.diagnose import explain
from bot.model.diagnosis import Question
from tests.answers import assert_shows, card, fix_of
from tests.builders import (
    HOST,
    ZONE,
    apart,
    beside,
    bound,
    cluster,
    daemon_set,
    deployment,
    make,
    node,
    node_affinity,
    only_on,
    owned_by,
    pod,
    rule,
    spec,
    spread,
    term,
)

CONTROL, MASTER = "node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master"
ARCH, GROUP = "kubernetes.io/arch", "eks.amazonaws.com/nodegroup"
CONTROL_NODE = node("cp", labels={CONTROL: ""}, taints=[CONTROL])
A, B = node("n1", zone="a"), node("n2", zone="b")
DOWN = [node(name, zone="b", ready="Unknown") for name in ("n2", "n3")]
SPREAD = spec(topologySpreadConstraints=[spread()])
ON_MASTER = {"nodeSelector": {MASTER: ""}, "tolerations": [{"key": MASTER, "operator": "Exists"}]}
ANY_APP = {"labelSelector": {"matchExpressions": [rule("app", "Exists")]}}
BESIDE_CACHE = deployment(spec(affinity=beside(term("cache"))))
CACHE = {"app": "cache"}


def spreading(*rules, on=("n1",), **more):
    return deployment(spec(topologySpreadConstraints=list(rules or [spread()]), **more), on=on)


def selecting(labels):
    return deployment(spec(nodeSelector=labels))


def tolerating(**toleration):
    return deployment(spec(tolerations=[toleration]))


def service_lb(name):
    return {"svccontroller.k3s.cattle.io/svcname": name, "svccontroller.k3s.cattle.io/svcnamespace": "shop"}


def surging_daemon_set():
    template, owner = {"metadata": {"labels": {"app": "agent"}}, "spec": spec(port=80)}, owned_by("DaemonSet", "agent")
    body = {"template": template, "updateStrategy": {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}}
    status = {"desiredNumberScheduled": 1, "currentNumberScheduled": 1, "numberReady": 1}
    yield make("DaemonSet", "agent", spec=body, status=status)
    for number, (mark, place) in enumerate((("old", "n1"), ("new", "")), 1):
        labels, data = {"controller-revision-hash": mark}, {"spec": {"template": template}}
        yield make("ControllerRevision", mark, owner | {"labels": labels}, revision=number, data=data)
        yield pod(f"agent-{mark}", on=place, labels=labels, meta=owner, port=80, affinity=only_on("n1"))


# name: (objects, the root, the first fix's kind, the pods that it places, words)
FAULTS = {
    "a spread counts the control plane": (
        [CONTROL_NODE, A, spreading(spread(HOST))],
        spreads.CountsTaintedNodes,
        "honor-taints",
        1,
        ["control plane", "nodeTaintsPolicy", "!/tolerations"],
    ),
    "or Windows nodes": (
        [A, node("win", zone="b", taints=["os=windows"]), spreading()],
        spreads.CountsTaintedNodes,
        "honor-taints",
        1,
        ["os=windows"],
    ),
    "or a cordoned node": (
        [A, node("n2", zone="b", cordoned=60), spreading()],
        spreads.CountsCordonedNodes,
        "uncordon",
        1,
        ["nodeTaintsPolicy: Honor"],
    ),
    "or a zone that is down": (
        [A, DOWN, spreading()],
        spreads.CountsDownZone,
        "honor-taints",
        1,
        ["Zone b is down", "!Add 1 node"],
    ),
    "or nodes that it does not select": (
        [A, B, spreading(spread(nodeAffinityPolicy="Ignore"), nodeSelector={ZONE: "a"})],
        spreads.CountsUnselectedNodes,
        "correct-rule",
        1,
        ["nodeAffinityPolicy"],
    ),
    "or nodes that are too small": (
        [A, node("n2", "500m", zone="b"), spreading()],
        spreads.CountsUnfitNodes,
        "advice",
        None,
        ["nodeSelector", "ScheduleAnyway"],
    ),
    "or the old revision": (
        [A, node("n2", zone="b", used="4"), deployment(SPREAD, old=SPREAD, old_on=["n1"])],
        spreads.CountsOldRevision,
        "correct-rule",
        1,
        ["matchLabelKeys"],
    ),
    "or another workload": (
        [A, node("n2", zone="b", used="4"), pod("db", on="n1", labels=CACHE), spreading(spread(**ANY_APP), on=())],
        wide_selectors.SelectorTooWide,
        "correct-rule",
        1,
        ["shop/db", "app=web"],
    ),
    "an anti-affinity avoids another workload too": (
        [A, pod("db", on="n1", labels=CACHE), deployment(spec(affinity=apart(term(**ANY_APP))))],
        wide_selectors.SelectorTooWide,
        "correct-rule",
        1,
        ["shop/db", "Only if"],
    ),
    "a topology key that was retired": (
        [A, spreading(spread("failure-domain.beta.kubernetes.io/zone"), on=())],
        topology_keys.TopologyKeyRenamed,
        "correct-rule",
        1,
        [ZONE],
    ),
    "nodes with no zone": (
        [node("n1"), spreading(on=())],
        topology_keys.NodesUnlabelled,
        "advice",
        None,
        ["Label n1", "ScheduleAnyway"],
    ),
    "more replicas than zones": (
        [A, node("n2", zone="a"), deployment(spec(affinity=apart(term(key=ZONE))), on=["n1"])],
        topology_keys.MoreReplicasThanDomains,
        "relax-anti-affinity",
        None,
        ["one replica per zone"],
    ),
    "the old pod holds the room": (
        [A, deployment(spec("3"), old=spec("3"), old_on=["n1"])],
        rollout.OldPodInTheWay,
        "roll-in-place",
        1,
        ["web-old-0", "rounded down"],
    ),
    "the old pod repels the new one": (
        [A, deployment(spec(affinity=apart()), old=spec(affinity=apart()), old_on=["n1"])],
        rollout.OldPodInTheWay,
        "roll-in-place",
        1,
        ["maxUnavailable"],
    ),
    "a DaemonSet surges onto its own port": (
        [A, list(surging_daemon_set())],
        rollout.OldPodInTheWay,
        "roll-in-place",
        1,
        ["maxSurge to 0", "!replicas need"],
    ),
    "master became control-plane": (
        [CONTROL_NODE, A, deployment(spec(**ON_MASTER))],
        selectors.LabelRenamed,
        "correct-selector",
        1,
        [f"{CONTROL}=", "/tolerations"],
    ),
    "for a bare pod too": (
        [CONTROL_NODE, A, pod(**ON_MASTER)],
        selectors.LabelRenamed,
        "correct-selector",
        None,
        [f"tolerate {CONTROL}", "!not enough"],
    ),
    "a role's value differs": (
        [node("n1", labels={MASTER: ""}), selecting({MASTER: "true"})],
        selectors.LabelRenamed,
        "correct-selector",
        1,
        ["empty value"],
    ),
    "a beta label is gone": (
        [node("n1", labels={ARCH: "amd64"}), selecting({f"beta.{ARCH}": "amd64"})],
        selectors.LabelRenamed,
        "correct-selector",
        1,
        [],
    ),
    "no node of that architecture": (
        [node("n1", labels={ARCH: "arm64"}), selecting({ARCH: "amd64"})],
        selectors.NoSuchPlatform,
        "advice",
        None,
        ["Every node is arm64", "!kubectl label", "!kubectl patch"],
    ),
    "a hosted control plane": (
        [node("n1", labels={GROUP: "a"}), deployment(spec(affinity=node_affinity([rule(CONTROL, "Exists")])))],
        selectors.ControlPlaneIsHosted,
        "drop-selector",
        1,
        ["!kubectl label"],
    ),
    "a hostname that no node has": (
        [A, selecting({HOST: "old"})],
        selectors.SelectedNodeAbsent,
        "advice",
        None,
        ["data"],
    ),
    "a node group with no nodes": (
        [node("n1", labels={GROUP: "blue"}), selecting({GROUP: "batch"})],
        selectors.NoSuchNodes,
        "advice",
        None,
        ["from zero", f"{GROUP}=blue", "!kubectl label"],
    ),
    "a label that nobody set": (
        [CONTROL_NODE, A, selecting({"tier": "gold"})],
        selectors.LabelNeverSet,
        "advice",
        None,
        ["kubectl label node n1 tier=gold", "Drop tier=gold", "places 1 of 1"],
    ),
    "a node's own value is never overwritten": (
        [node("n1", labels={"tier": "tin"}), selecting({"tier": "gold"})],
        selectors.LabelNeverSet,
        "advice",
        None,
        ["!kubectl label"],
    ),
    "a toleration's effect": (
        [node("n1", taints=["team=ml:NoExecute"]), tolerating(key="team", value="ml", effect="NoSchedule")],
        tolerations.TolerationMisses,
        "add-toleration",
        1,
        ["the taint's is NoExecute"],
    ),
    "its value, with the other nodes full": (
        [node("n1", taints=["spot=true"]), node("n2", used="4"), tolerating(key="spot")],
        tolerations.TolerationMisses,
        "add-toleration",
        1,
        ["no value"],
    ),
    "its key": (
        [node("n1", taints=["dedicated=ml"]), tolerating(key="dedicatd", value="ml")],
        tolerations.TolerationMisses,
        "add-toleration",
        1,
        ["dedicatd"],
    ),
    "it selects the control plane": (
        [CONTROL_NODE, A, selecting({CONTROL: ""})],
        tolerations.SelectsControlPlane,
        "add-toleration",
        1,
        ["shares a node"],
    ),
    "a cluster of one node": (
        [CONTROL_NODE, deployment()],
        tolerations.OnlyControlPlane,
        "advice",
        None,
        [f"kubectl taint nodes cp {CONTROL}:NoSchedule-", "etcd", "Join a worker"],
    ),
    "a matching pod in another namespace": (
        [A, pod("infra/cache", on="n1", labels=CACHE), BESIDE_CACHE],
        pod_affinity.MatchingPodInOtherNamespace,
        "correct-rule",
        1,
        ["namespaceSelector"],
    ),
    "a matching pod that is scaled to zero": (
        [A, deployment(key="shop/cache", pending=0), BESIDE_CACHE],
        pod_affinity.MatchingWorkloadScaledToZero,
        "advice",
        None,
        ["scale deployment/cache"],
    ),
    "another workload has the port": (
        [A, pod("edge/proxy", on="n1", port=80), deployment(spec(port=80, hostNetwork=True))],
        host_ports.PortHeldByOther,
        "advice",
        None,
        ["edge/proxy", "hostNetwork"],
    ),
    "two LoadBalancer Services on k3s": (
        [A, pod("lb-1", on="n1", port=80, labels=service_lb("traefik")), pod(port=80, labels=service_lb("site"))],
        host_ports.PortHeldByOther,
        "advice",
        None,
        ["Service shop/traefik", "Service shop/site another port"],
    ),
    "a DaemonSet with no priority": (
        [node("n1", used="4"), daemon_set(spec(), pending_for=["n1"])],
        priority.DaemonCannotPreempt,
        "set-priority",
        1,
        ["priorityClassName", "evicts"],
    ),
    "a pod that never preempts": (
        [node("n1", used="4"), pod(priority=9, priorityClassName="polite", preemptionPolicy="Never")],
        priority.NeverPreempts,
        "advice",
        None,
        ["polite", "evicts", "Add 1 node"],
    ),
    "pods of higher priority": (
        [A, pod("vip", "4", on="n1", priority=9), deployment()],
        priority.Outranked,
        "add-nodes",
        None,
        ["shop/vip"],
    ),
    "its own class is too low": (
        [A, pod("vip", "4", on="n1", priority=9), pod(priority=5, priorityClassName="high")],
        priority.ClassTooLow,
        "advice",
        None,
        ["above 9", "evicts", "Add 1 node"],
    ),
    "the one node that it may use is full": (
        [node("n1", used="4"), B, selecting({HOST: "n1"})],
        priority.CannotPreempt,
        "advice",
        None,
        ["move one off", "priorityClassName"],
    ),
    "no worker is picked to be called control plane": (
        [A, selecting({CONTROL: ""})],
        selectors.LabelNeverSet,
        "advice",
        None,
        ["!kubectl label", "Drop"],
    ),
    "the volume's zone is down": (
        [A, DOWN, bound(at={ZONE: "b"}), pod(claims=["data"])],
        zones.ZoneDown,
        "advice",
        None,
        ["Zone b is down", "!Add 1 node"],
    ),
}
# name: (objects, words)
NEAR_MISSES = {
    "one node is not a zone": ([A, DOWN[0], bound(at={ZONE: "b"}), pod(claims=["data"])], ["!Zone b is down"]),
    "the lagging zone is only full": ([A, node("n2", zone="b", used="4"), spreading()], ["!nodeTaintsPolicy"]),
    "it has a tainted node and a full one": (
        [A, node("n2", zone="b", used="4"), node("n3", zone="b", taints=["team=ml"]), spreading()],
        ["!nodeTaintsPolicy"],
    ),
    "it avoids another workload on purpose": (
        [A, pod("db", on="n1", labels=CACHE), deployment(spec(affinity=apart(term("cache"))))],
        ["!Narrow"],
    ),
    "the new pod would not fit in the old one's place": (
        [node("n1", used="2"), deployment(spec("3"), old=spec("1"), old_on=["n1"])],
        ["!maxUnavailable"],
    ),
    "replicas lack room, rollout or not": ([A, deployment(spec("3"), old=spec("3"), old_on=["n1"], replicas=2)], []),
    "a typo is no rename": ([node("n1", labels={"pool": "general"}), selecting({"pool": "generl"})], ["!Drop"]),
    "a NodePool may bring the label": ([A, make("NodePool", "default"), selecting({"tier": "gold"})], ["!Drop"]),
    "an agent sets the label": ([A, selecting({"example.com/gpu": "true"})], ["!kubectl label", "!Drop"]),
    "another team's taint": ([node("n1", taints=["team=ml"]), tolerating(key="team", value="web")], ["!/tolerations"]),
    "the next pool's": ([node("n1", taints=["pool=db-1"]), tolerating(key="pool", value="db-2")], ["!/tolerations"]),
    "full workers are no reason to use the control plane": (
        [CONTROL_NODE, node("n1", used="4"), tolerating(key=MASTER, operator="Exists")],
        ["!/tolerations", "!kubectl taint"],
    ),
    "each namespace has its own matching pod": (
        [A, pod("x/cache", on="n1", labels=CACHE), pod("y/cache", on="n1", labels=CACHE), BESIDE_CACHE],
        ["!namespaceSelector"],
    ),
    "its own replica has the port": ([A, deployment(spec(port=80), on=["n1"])], []),
    "only critical pods are in the daemon's way": (
        [A, pod("dns", "4", on="n1", priority=2_000_000_000), daemon_set(spec(), pending_for=["n1"])],
        ["!system-node-critical"],
    ),
    "there is nobody to preempt": ([node("n1", used="4"), pod(preemptionPolicy="Never")], []),
}


@pytest.mark.parametrize(("objects", "root", "kind", "clears", "words"), FAULTS.values(), ids=list(FAULTS))
def test_the_root_and_its_fix(objects, root, kind, clears, words):
    diagnosis = card(objects)

    assert type(diagnosis.chain.root) is root
    assert (diagnosis.fixes[0].kind, diagnosis.fixes[0].clears) == (kind, clears)
    assert_shows(diagnosis, words)


@pytest.mark.parametrize(("objects", "words"), NEAR_MISSES.values(), ids=list(NEAR_MISSES))
def test_near_misses(objects, words):
    diagnosis = card(objects)

    assert ".placement." not in type(diagnosis.chain.root).__module__
    assert_shows(diagnosis, words)


def test_a_stuck_matching_pod_is_explained():
    snapshot = cluster(A, deployment(spec("500"), key="shop/cache"), BESIDE_CACHE)

    (diagnosis,) = explain(snapshot, Question(name="web", namespace="shop"))

    assert [type(link) for link in diagnosis.chain.links[:2]] == [pod_affinity.MatchingPodStuck, OwnCause]
    assert_shows(diagnosis, ["--requests=cpu=500m"])


def test_min_domains_is_lowered_before_the_spread_is_given_up():
    fix = fix_of(card(A, B, spreading(spread(minDomains=3), on=["n1", "n2"])), "relax-spread")

    assert (fix.action, fix.clears) == ("Lower minDomains to 2", 1)


def test_a_field_is_not_offered_to_a_cluster_that_would_drop_it():
    assert not fix_of(card(CONTROL_NODE, A, spreading(spread(HOST)), version=(1, 25)), "honor-taints")
