import threading
import time
from collections import defaultdict

from bot.cluster import api as api_module
from bot.cluster import informer as informer_module
from bot.cluster import reflector as reflector_module
from bot.cluster.store import Store
from bot.model.autoscalers import AutoscalerStatus
from bot.model.diagnosis import Question
from bot.model.kinds import ON_DEMAND, QUEUE_KINDS, Kind
from bot.model.pod import Pod
from bot.model.pod_classes import PriorityClass
from bot.model.pod_metrics import PodMetrics
from bot.model.snapshot import Gap
from bot.model.workloads import Deployment, ReplicaSet
from tests.cluster.canned import listing, pod
from tests.e2e.test_queues import serve
from tests.rig.child import wait_for
from tests.rig.reset import AT_ONCE
from tests.rig.world import RBAC

PODS = "/api/v1/pods"


def reading(*resources):
    return [{"apiGroups": ["*"], "resources": resources, "verbs": ["get", "list", "watch"]}]


def names(cache):
    return sorted(found.name for found in cache.snapshot().every(Pod))


def test_it_follows_the_cluster(world, api, start_cache):
    world.node("n1")
    for name in ("cluster-autoscaler-status", "other"):
        world.plane.ensure("/api/v1/namespaces/kube-system/configmaps", {"metadata": {"name": name}})
    cache = start_cache(api)
    first = cache.snapshot()

    world.resident("n1", cpu="2")
    wait_for(lambda: cache.snapshot().nodes["n1"].requested.get("cpu") == 2000, "the pod")
    world.call("DELETE", f"{world.core}/pods/batch-1", AT_ONCE)
    wait_for(lambda: cache.snapshot().nodes["n1"].requested["cpu"] == 0, "its end")

    assert (first.gaps, first.nodes["n1"].requested, first.site.version) == ({}, {}, api.version())
    assert first.absent == {
        Kind.NODE_POOL,
        Kind.NODE_CLAIM,
        Kind.POD_METRICS,
        Kind.DEVICE_TAINT_RULE,
        *ON_DEMAND,
        *QUEUE_KINDS,
    }
    assert [found.name for found in first.every(AutoscalerStatus)] == ["cluster-autoscaler-status"]
    assert (cache.progress(), cache.problem(), cache.hung) == ("1 node and 0 pods", "", False)
    for name in ("cluster-autoscaler-status", "other"):
        world.call("DELETE", f"/api/v1/namespaces/kube-system/configmaps/{name}")


def test_a_forbidden_kind_is_a_gap_until_it_is_granted(world, connect_as, start_cache):
    world.node("n1")
    cache = start_cache(connect_as(world.account("few", reading("pods"))))

    assert cache.snapshot().gaps[Kind.NODE] is Gap.FORBIDDEN
    assert cache.problem() == "Missing permission to list nodes."
    assert Kind.NODE_POOL in cache.snapshot().absent - set(cache.snapshot().gaps)

    world.call("PATCH", f"{RBAC}/clusterroles/few", {"rules": reading("*")})
    wait_for(lambda: not cache.snapshot().gaps, "every kind")
    assert list(cache.snapshot().nodes) == ["n1"]


def test_an_outage_makes_it_stale_and_it_catches_up(world, api, start_cache):
    world.nodes(2)
    cache = start_cache(api)

    with world.plane.outage():
        wait_for(lambda: cache.snapshot().gaps.get(Kind.NODE) is Gap.STALE, "staleness")
        assert cache.synced and not cache.hung
        assert sorted(cache.snapshot().nodes) == ["node-1", "node-2"]
    world.call("DELETE", "/api/v1/nodes/node-1")

    wait_for(lambda: not cache.snapshot().gaps and list(cache.snapshot().nodes) == ["node-2"], "recovery")


def test_a_silent_connection_is_noticed(world, api, start_cache, monkeypatch):
    monkeypatch.setattr(api_module, "WATCH_GRACE_SECONDS", 0.5)
    cache = start_cache(api)

    with world.plane.frozen():
        wait_for(lambda: cache.snapshot().gaps.get(Kind.POD) is Gap.STALE, "staleness", 30)  # below STALE_SECONDS
        assert cache.age() > 0.4

    wait_for(lambda: not cache.snapshot().gaps, "recovery")


def test_a_workload_made_a_moment_ago_is_found(world, api, start_cache, monkeypatch):
    cache = start_cache(api)
    monkeypatch.setattr(Store, "apply", lambda *_: None)  # the watches lag
    name = world.stuck()["metadata"]["name"]
    assert names(cache) == []

    for question in (Question(name), Question("web", "shop"), Question("we", "shop")):
        snapshot = cache.refreshed(question)
        assert [len(list(snapshot.every(type_))) for type_ in (Pod, ReplicaSet, Deployment)] == [1, 1, 1]


def test_a_pod_made_again_under_its_name_is_found(canned, connect_as, start_cache):
    old, new = pod("db-0", "n1", "Running"), pod("db-0")
    new["metadata"]["uid"] = "the next"
    canned.script(PODS, listing(old))
    cache = start_cache(connect_as(canned.kubeconfig))
    canned.script("/api/v1/namespaces/shop/pods", listing(new))

    snapshot = cache.refreshed(Question("db-0", "shop"))

    assert [found.uid for found in snapshot.pending.values()] == ["the next"]


def test_a_watch_resumes_from_a_bookmark_and_relists_on_410(canned, connect_as, start_cache):
    kept = pod("kept", "n1", "Running")
    canned.script(PODS, listing(kept, pod("deleted"), version="5"), listing(kept, pod("new"), version="20"))
    bookmark = {"type": "BOOKMARK", "object": {"metadata": {"resourceVersion": "9"}, "spec": {"containers": None}}}
    too_old = {"type": "ERROR", "object": {"metadata": {}, "status": "Failure", "code": 410, "message": "too old"}}
    canned.script(PODS, [bookmark], [too_old], [], watch=True)
    canned.script("/api/v1/namespaces/default/pods", listing(version="20"))
    cache = start_cache(connect_as(canned.kubeconfig))
    before = cache.snapshot().get(Pod, "shop", "kept")

    wait_for(lambda: len(canned.asked(PODS, watch=True)) >= 3, "three watches")

    assert [request["resourceVersion"] for request in canned.asked(PODS, watch=True)[:3]] == ["5", "9", "20"]
    assert names(cache) == ["kept", "new"]
    assert cache.snapshot().get(Pod, "shop", "kept") is before  # so a relist holds no second copy


def test_an_unreadable_object_is_a_gap_while_it_lasts(canned, connect_as, start_cache):
    canned.script(PODS, listing(pod("a"), pod("b")))
    canned.script(PODS, [{"type": "MODIFIED", "object": pod("a", cpu="lots")}], watch=True)
    cache = start_cache(connect_as(canned.kubeconfig))

    wait_for(lambda: cache.snapshot().gaps == {Kind.POD: Gap.UNREADABLE}, "gap")
    assert names(cache) == ["b"]

    canned.script(PODS, [{"type": "MODIFIED", "object": pod("a")}], watch=True)
    wait_for(lambda: not cache.snapshot().gaps and names(cache) == ["a", "b"], "repair")


def test_a_failing_kind_backs_off_and_does_not_block_readiness(canned, connect_as, start_cache, monkeypatch):
    monkeypatch.setattr(informer_module, "OPTIONAL_KIND_WAIT_SECONDS", 0.5)
    canned.script(pools := "/apis/karpenter.sh/v1/nodepools", (500, {"message": "conversion webhook failed"}))
    started = time.monotonic()

    cache = start_cache(connect_as(canned.kubeconfig))

    assert cache.snapshot().gaps == {Kind.NODE_POOL: Gap.STALE}
    shortest_backoff = reflector_module.MAX_OUTAGE_BACKOFF_SECONDS / 2  # after the first few
    assert len(canned.asked(pools)) < 10 + (time.monotonic() - started) / shortest_backoff


def test_a_403_as_an_outage_ends_is_tried_again_at_once(canned, connect_as, start_cache, monkeypatch):
    by_thread, usual = defaultdict(list), reflector_module.backoff  # an earlier test's watches may still be ending

    def noted(*arguments):
        by_thread[threading.current_thread()].append(usual(*arguments))
        return 0

    monkeypatch.setattr(reflector_module, "backoff", noted)
    canned.script(PODS, *[503] * 10, 403, listing(pod("a")))

    cache = start_cache(connect_as(canned.kubeconfig))

    wait_for(lambda: names(cache) == ["a"], "list")
    backoffs = max(list(by_thread.values()), key=len)
    assert backoffs[9] >= reflector_module.MAX_OUTAGE_BACKOFF_SECONDS / 2
    assert backoffs[10] <= reflector_module.FIRST_BACKOFF_SECONDS


def test_a_404_for_pods_does_not_empty_the_cache(canned, connect_as, start_cache):
    canned.script(PODS, listing(pod("a")), 404)
    cache = start_cache(connect_as(canned.kubeconfig))
    canned.script(PODS, 410, watch=True)

    wait_for(lambda: len(canned.asked(PODS)) > 2, "relists")

    assert (names(cache), cache.snapshot().gaps) == (["a"], {Kind.POD: Gap.STALE})


def test_other_watches_do_not_make_stale_pods_look_fresh(canned, connect_as, start_cache):
    canned.script(PODS, [{"type": "ERROR", "object": {"code": 500, "message": "broken"}}], watch=True)
    cache = start_cache(connect_as(canned.kubeconfig))

    wait_for(lambda: cache.age() > 2.5, "an age above that of any other watch")


def test_a_list_gets_past_an_event_that_cannot_be_sent(canned, connect_as, start_cache):
    canned.script(PODS, listing(pod("a")), listing(pod("b")))
    canned.script(PODS, [{"type": "ERROR", "object": {"code": 500, "message": "cannot decode"}}], watch=True)
    cache = start_cache(connect_as(canned.kubeconfig))

    wait_for(lambda: names(cache) == ["b"], "second list")


def test_a_list_that_expires_is_asked_for_in_larger_pages(canned, connect_as, start_cache):
    canned.script(PODS, listing(token="t"), 410, listing(), listing(pod("a")))
    canned.script(PODS, 410, [], watch=True)  # the second list ended, but too late to watch from
    cache = start_cache(connect_as(canned.kubeconfig))

    wait_for(lambda: names(cache) == ["a"], "third list")

    assert [request["limit"] for request in canned.asked(PODS)] == ["500", "500", "2000", "8000"]


def test_an_answer_that_is_no_list_does_not_empty_the_cache(canned, connect_as, start_cache):
    canned.script(PODS, listing(pod("a")), {"login": "required"})
    cache = start_cache(connect_as(canned.kubeconfig))
    canned.script(PODS, 410, watch=True)

    wait_for(lambda: len(canned.asked(PODS)) > 2, "relists")

    assert (names(cache), cache.snapshot().gaps) == (["a"], {Kind.POD: Gap.STALE})


def test_it_waits_for_a_cluster_that_is_down_at_the_start(canned, connect_as, start_cache):
    canned.script("/version", (503, {"message": "starting"}))
    cache = start_cache(connect_as(canned.kubeconfig), wait=False)

    assert "starting" in wait_for(cache.problem, "problem")
    assert not cache.synced and cache.snapshot().gaps[Kind.POD] is Gap.STALE

    canned.script("/version")
    wait_for(lambda: cache.synced, "first load")
    assert cache.site.version == (1, 33)


def test_a_watch_that_stops_trying_counts_as_hung(canned, connect_as, start_cache, monkeypatch):
    cache = start_cache(connect_as(canned.kubeconfig))
    assert not cache.hung

    monkeypatch.setattr(informer_module, "HUNG_SECONDS", 0.2)  # below the quiet watches' length

    assert wait_for(lambda: cache.hung, "hang")


def test_usage_is_added_where_metrics_server_answers(canned, connect_as, start_cache):
    usage = {"metadata": {"name": "a", "namespace": "shop"}, "containers": [{"name": "app", "usage": {"cpu": "1234n"}}]}
    canned.script("/apis/metrics.k8s.io/v1beta1/pods", 503, listing(usage))
    cache = start_cache(connect_as(canned.kubeconfig))

    assert not cache.with_usage(cache.snapshot(), ["bank"]).sees(Kind.POD_METRICS)
    snapshot = cache.with_usage(cache.snapshot(), ["bank"])

    assert snapshot.get(PodMetrics, "shop", "a").containers[0].usage == {"cpu": "1234n"}
    assert snapshot.sees(Kind.POD_METRICS) and not snapshot.gaps


def test_a_kind_is_read_on_demand_and_one_that_is_not_installed_is_empty(world, api, start_cache):
    cache = start_cache(api)

    snapshot = cache.with_kinds(cache.snapshot(), [Kind.PRIORITY_CLASS, Kind.VPA])

    assert snapshot.get(PriorityClass, "", "system-node-critical").value == 2_000_001_000
    assert snapshot.sees(Kind.VPA) and not snapshot.sees(Kind.SERVICE)
    assert not cache.snapshot().sees(Kind.PRIORITY_CLASS)


def test_queues_are_watched_once_their_crds_appear(world, api, start_cache):
    cache = start_cache(api)
    assert Kind.VOLCANO_QUEUE in cache.snapshot().absent

    serve(world, Kind.VOLCANO_POD_GROUP, "v1beta1")

    wait_for(lambda: cache.snapshot().sees(Kind.VOLCANO_QUEUE), "the kind")
