import pytest

from bot.cluster.writes import send, shows
from bot.model.change import Delete, Patch
from bot.model.kinds import Kind, Ref
from tests.rig.specs import pod_spec

RESOURCES = "/spec/template/spec/containers/0/resources"
EDITS = {
    "one quantity, respelled": {"op": "replace", "path": f"{RESOURCES}/requests/cpu", "value": "2000m"},
    "all of them": {"op": "add", "path": RESOURCES, "value": {"requests": {"memory": "1024Mi", "cpu": "0.5"}}},
    "a removal": {"op": "remove", "path": f"{RESOURCES}/requests/memory"},
}


@pytest.mark.parametrize("edit", EDITS.values(), ids=list(EDITS))
def test_a_patch_shows_only_once_it_is_really_made(world, api, edit):
    world.workload(replicas=0)
    ref = Ref(Kind.DEPLOYMENT, "shop", "web")
    uid = api.get(ref).uid
    request = Patch(ref, ({"op": "test", "path": "/metadata/uid", "value": uid}, edit))

    send(api, request, dry_run=True)
    assert not shows(api, request, uid)
    send(api, request, dry_run=False)
    assert shows(api, request, uid)
    assert not shows(api, request, "an earlier object's")


def test_a_delete_shows_only_once_it_is_really_made(world, api):
    made = world.pod("web", pod_spec(schedulerName="none"))["metadata"]
    request = Delete(Ref(Kind.POD, "shop", made["name"]), made["uid"], made["resourceVersion"])

    send(api, request, dry_run=True)
    assert not shows(api, request, made["uid"])
    send(api, request, dry_run=False)
    assert shows(api, request, made["uid"])
