import json

import pytest

from bot.cluster import api as api_module
from bot.cluster.api import JSON_PATCH
from bot.cluster.errors import ApiError, Conflict, Expired, Forbidden, NotFound, TimedOut, Unreachable
from bot.model.kinds import Kind, Ref
from tests.cluster.canned import HANG, HANG_UP, kubeconfig, listing, pod
from tests.rig.child import free_port, wait_for

PODS = "/api/v1/pods"


def test_lists_are_paged(world, api, monkeypatch):
    names = world.nodes(5)
    monkeypatch.setattr(api_module, "PAGE_SIZE", 2)

    assert [len(page.objects) for page in api.pages(Kind.NODE)] == [2, 2, 1]
    assert [node.name for node in api.list(Kind.NODE).objects] == names
    assert api.get(Ref(Kind.NODE, "", "node-1")).status.allocatable["cpu"] == "3920m"
    assert api.get(Ref(Kind.NODE, "", "node-9")) is None
    assert api.version() == tuple(map(int, world.plane.version.split(".")[:2]))


def test_a_missing_permission_names_verb_and_resource(world, connect_as):
    api = connect_as(world.account("nobody", []))

    with pytest.raises(Forbidden, match=r"^Missing permission to list deployments\.apps in namespace shop\.$"):
        api.list(Kind.DEPLOYMENT, "shop")
    with pytest.raises(Forbidden, match=r"^Missing permission to patch nodes\.$"):
        api.call("PATCH", "/api/v1/nodes/n1", body=[], content_type=JSON_PATCH)


def test_failed_preconditions_are_conflicts(world, api):
    path = f"/api/v1/nodes/{world.node('n1')}"

    for test in ({"path": "/metadata/uid", "value": "other"}, {"path": "/spec/unschedulable", "value": True}):
        with pytest.raises(Conflict):
            api.call("PATCH", path, body=[{"op": "test", **test}], content_type=JSON_PATCH)
    with pytest.raises(Conflict):
        api.call("DELETE", path, body={"preconditions": {"uid": "other"}})
    with pytest.raises(NotFound):
        api.call("DELETE", f"{path}-gone")
    with pytest.raises(ApiError, match="Invalid value") as caught:
        api.call(
            "PATCH", path, body=[{"op": "add", "path": "/metadata/labels/a", "value": "!"}], content_type=JSON_PATCH
        )
    assert not isinstance(caught.value, Conflict)


def test_an_untrusted_certificate(world, tmp_path, connect_as):
    api = connect_as(kubeconfig(tmp_path / "config", f"https://127.0.0.1:{world.plane.port}"))

    with pytest.raises(Unreachable, match=r"TLS connection failed: self.signed certificate\.$"):
        api.version()


def test_nothing_listens(tmp_path, connect_as):
    url = f"http://127.0.0.1:{free_port()}"

    with pytest.raises(Unreachable, match=rf"^Cannot reach the cluster at {url}: Connection refused\.$"):
        connect_as(kubeconfig(tmp_path / "config", url)).version()


FAILURES = [(HANG, TimedOut), (HANG_UP, TimedOut), (504, TimedOut), (503, Unreachable), ((500, "<html>"), ApiError)]


@pytest.mark.parametrize("method", ["GET", "PATCH"])
@pytest.mark.parametrize(("answer", "error"), FAILURES)
def test_a_request_is_sent_once(canned, connect_as, method, answer, error):
    canned.script(PODS, answer)

    with pytest.raises(error):
        connect_as(canned.kubeconfig).call(method, PODS, timeout=0.3 if answer == HANG else 10)

    assert len(wait_for(lambda: canned.requests, "request")) == 1


def test_a_login_page_is_no_api_server(canned, connect_as):
    canned.script("/version", "<html>Sign in</html>")

    with pytest.raises(Unreachable, match="does not answer like a Kubernetes API server"):
        connect_as(canned.kubeconfig).version()


def test_an_expired_list_starts_again(canned, connect_as):
    api = connect_as(canned.kubeconfig)
    canned.script(PODS, listing(pod("deleted"), token="t"), 410, listing(pod("a"), token="u"), listing(pod("b")), 410)

    assert [found.name for found in api.list(Kind.POD).objects] == ["a", "b"]
    assert [request.get("continue") for request in canned.requests] == [None, "t", None, "u"]
    with pytest.raises(Expired):
        api.list(Kind.POD)


def test_a_dropped_connection_costs_one_page(canned, connect_as):
    canned.script(PODS, listing(pod("a"), token="t"), HANG_UP, listing(pod("b")))

    assert [found.name for found in connect_as(canned.kubeconfig).list(Kind.POD).objects] == ["a", "b"]
    assert [request.get("continue") for request in canned.requests] == [None, "t", "t"]


def test_a_replaced_ca_is_loaded(world, tmp_path, connect_as):
    api = connect_as(file := kubeconfig(tmp_path / "config", f"https://127.0.0.1:{world.plane.port}"))
    file.write_text(world.plane.kubeconfig.read_text())

    with pytest.raises(Unreachable):
        api.version()
    assert api.version()


def test_an_undecodable_object_does_not_fail_its_page(canned, connect_as):
    nulls = pod("nulls", tolerations=None, affinity={"nodeAffinity": None}, volumes=[None])
    odd = [pod("amount", cpu="lots"), pod("type", priority="high"), {"metadata": 7}]
    canned.script(PODS, json.dumps(listing(pod("plain"), nulls, *odd)))

    page = connect_as(canned.kubeconfig).list(Kind.POD)

    assert [found.name for found in page.objects] == ["plain", "nulls"]
    assert page.objects[0].spec == page.objects[1].spec
    assert page.unreadable == [("shop", "amount"), ("shop", "type"), ("", "")]
