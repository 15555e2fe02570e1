import pytest

from bot.forecast.missing_names import Unseen
from bot.forecast.node_targets import node_operations
from bot.forecast.questions import AboutNodes, AboutScale, NodeAction, Nodes, Noun
from bot.forecast.scale_target import scale_operation
from bot.forecast.selector_syntax import parse_selector
from bot.model.errors import Refusal
from bot.model.snapshot import Gap
from tests.builders import cluster, deployment, make, node

A, B, C = "ip-10-0-1-23.ec2.internal", "ip-10-0-2-41.ec2.internal", "gpu-1"
GENERAL = {"eks.amazonaws.com/nodegroup": "general"}
HPA = {"scaleTargetRef": {"kind": "Deployment", "name": "web"}, "maxReplicas": 30}
CLUSTER = cluster(
    node(A, zone="us-east-1a", labels=GENERAL),
    node(B, zone="us-east-1b", labels=GENERAL),
    node(C, zone="us-east-1b", labels={"karpenter.sh/nodepool": "gpu", "cores": "8"}),
    deployment(),
    deployment(key="shop/cart"),
    deployment(key="pay/cart"),
    make("HorizontalPodAutoscaler", "web-scaler", spec=HPA),
)


def found(*names, noun=None, selector=None, each="", snapshot=CLUSTER):
    nodes = Nodes(names, noun, None if selector is None else parse_selector(selector))
    return {each.name: each.nodes for each in node_operations(AboutNodes(NodeAction.LOSS, nodes, each=each), snapshot)}


@pytest.mark.parametrize(
    ("name", "nodes"),
    [
        (A, {"": (A,)}),
        ("ip-10-0-1-23", {"": (A,)}),
        ("10.0.1.23", {"": (A,)}),
        ("node/GPU-1", {"": (C,)}),
        ("general", {"pool general": (A, B)}),
        ("us-east-1b", {"zone us-east-1b": (C, B)}),
        ("1a", {"zone us-east-1a": (A,)}),
    ],
)
def test_nodes_go_by_the_names_that_people_use(name, nodes):
    assert found(name) == nodes


@pytest.mark.parametrize(
    ("selector", "nodes"),
    [
        ("cores", (C,)),
        ("!cores", (A, B)),
        ("cores != 8", (A, B)),
        ("cores>4", (C,)),
        ("topology.kubernetes.io/zone in (us-east-1a, us-east-1b),cores notin (8)", (A, B)),
    ],
)
def test_selectors(selector, nodes):
    assert list(found(selector=selector).values()) == [nodes]


def test_each_value_gets_an_operation():
    assert found(each="zone") == {"zone us-east-1a": (A,), "zone us-east-1b": (C, B)}
    assert found("general", each="topology.kubernetes.io/zone") == {"zone us-east-1a": (A,), "zone us-east-1b": (B,)}


@pytest.mark.parametrize(
    ("names", "more", "cause"),
    [
        ([A, "ip-10-0-2-14"], {}, f"did you mean {B}"),
        (["batch"], {"noun": Noun.POOL}, "no pool named batch; there is general and gpu"),
        ([], {"selector": "cores=4"}, "that label is 8"),
        ([], {"selector": "nodegroup=general"}, "did you mean eks.amazonaws.com/nodegroup"),
        ([], {"each": "rack"}, "None of the nodes has the label rack"),
        *(([], {"selector": text}, "no label selector") for text in ("", "a=b,", "a in b", "a=b=c", "a b", "=b")),
    ],
)
def test_what_names_no_node_is_refused(names, more, cause):
    with pytest.raises(Refusal, match=cause):
        found(*names, **more)


def test_a_node_is_not_denied_where_nodes_were_not_read():
    with pytest.raises(Unseen):
        found("n1", snapshot=cluster(gaps={"Node": Gap.FORBIDDEN}))


def test_the_maximum_of_an_hpa():
    for question in (AboutScale("web", None), AboutScale("web-scaler", None, "HorizontalPodAutoscaler")):
        scale = scale_operation(question, CLUSTER)
        assert (str(scale.workload), scale.replicas) == ("Deployment/web", 30)


@pytest.mark.parametrize(
    ("question", "cause"),
    [
        (AboutScale("cart", 2), "deployment/cart -n shop or deployment/cart -n pay"),
        (AboutScale("wbe", 2, "Deployment", "shop"), "no Deployment wbe in namespace shop"),
        (AboutScale("web", 2, "", "pay"), "there is one in shop"),
        (AboutScale("web-new", 2), "Deployment/web sets the replicas"),
        (AboutScale("web", 2, "DaemonSet"), "not for a DaemonSet"),
        (AboutScale("cart", None, "", "pay"), "has no HorizontalPodAutoscaler"),
        (AboutScale("web", 10**6), "limit"),
    ],
)
def test_a_scale_that_cannot_be_forecast(question, cause):
    with pytest.raises(Refusal, match=cause):
        scale_operation(question, CLUSTER)


def test_a_workload_is_looked_up_only_within_the_scope():
    assert scale_operation(AboutScale("cart", 2), CLUSTER, "pay".__eq__).workload.namespace == "pay"
    with pytest.raises(Refusal, match=r"^There is no Deployment or StatefulSet web\.$"):
        scale_operation(AboutScale("web", 2), CLUSTER, "pay".__eq__)
