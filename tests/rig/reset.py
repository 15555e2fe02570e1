"""Empties a control plane between tests, which is much faster than starting a new one."""

import contextlib

from tests.rig.child import wait_for
from tests.rig.controlplane import ApiError

AT_ONCE = {"kind": "DeleteOptions", "apiVersion": "v1", "gracePeriodSeconds": 0, "propagationPolicy": "Background"}
NAMESPACES = "/api/v1/namespaces"
KEPT_NAMESPACES = {"default", "kube-system", "kube-public", "kube-node-lease", "shop", "pendingbot"}
NOT_FROM_CHART = "app.kubernetes.io/name!=pendingbot"
NOT_BUILT_IN = f"labelSelector={NOT_FROM_CHART},!kubernetes.io/bootstrapping"

# Owners come before what they own: (API prefix, kinds, selector that excludes what must stay).
KINDS_TO_DELETE = (
    ("/apis/apiextensions.k8s.io/v1", "customresourcedefinitions", ""),
    ("/apis/apps/v1", "deployments statefulsets daemonsets replicasets controllerrevisions", ""),
    ("/apis/batch/v1", "cronjobs jobs", ""),
    ("/api/v1", "pods persistentvolumeclaims persistentvolumes nodes resourcequotas limitranges", ""),
    ("/api/v1", "services", "fieldSelector=metadata.name!=kubernetes"),
    ("/api/v1", "configmaps", "fieldSelector=metadata.name!=extension-apiserver-authentication,"
                              "metadata.name!=kube-apiserver-legacy-service-account-token-tracking"),
    ("/apis/policy/v1", "poddisruptionbudgets", ""),
    ("/apis/storage.k8s.io/v1", "storageclasses csinodes csidrivers csistoragecapacities volumeattachments", ""),
    ("/apis/resource.k8s.io/v1", "resourceclaims resourceclaimtemplates resourceslices deviceclasses", ""),
    ("/apis/resource.k8s.io/v1alpha3", "devicetaintrules", ""),
    ("/apis/node.k8s.io/v1", "runtimeclasses", ""),
    ("/apis/scheduling.k8s.io/v1", "priorityclasses",
     "fieldSelector=metadata.name!=system-cluster-critical,metadata.name!=system-node-critical"),
    ("/apis/coordination.k8s.io/v1", "leases", "labelSelector=!apiserver.kubernetes.io/identity"),
    ("/apis/rbac.authorization.k8s.io/v1", "clusterrolebindings clusterroles rolebindings roles", NOT_BUILT_IN),
    ("/api/v1", "events", ""),
)  # fmt: skip


def reset(plane):
    """Deletes what tests create, in every namespace. The chart's account, RBAC and policies stay."""
    plane.start_api_server()
    wait_for(lambda: not _delete_all(plane), "empty cluster")
    for namespace in plane.call("GET", NAMESPACES)["items"]:
        _reset_namespace(plane, namespace["metadata"])


def _delete_all(plane):
    """One round of deletions; returns how many objects it found that must stay gone."""
    count = 0
    for prefix, kinds, query in KINDS_TO_DELETE:
        for kind in kinds.split():
            found = [item["metadata"] for item in _items(plane, f"{prefix}/{kind}?{query}")]
            count += sum(not _is_renewed(kind, metadata) for metadata in found)
            for namespace in {metadata.get("namespace") for metadata in found}:
                collection = f"{prefix}/namespaces/{namespace}/{kind}" if namespace else f"{prefix}/{kind}"
                with contextlib.suppress(ApiError):  # a controller got there first; the next round checks again
                    plane.call("DELETE", f"{collection}?{query}", AT_ONCE)
                    if kind != "customresourcedefinitions":  # their finalizer is what deletes their objects
                        _remove_finalizers(plane, collection, [m for m in found if m.get("namespace") == namespace])
    return count


def _is_renewed(kind, metadata):
    """A bot that outlives the test makes its Leases and its state again, on a busy machine within one round."""
    return kind in ("leases", "configmaps") and metadata["namespace"] == "pendingbot"


def _items(plane, collection):
    try:
        return plane.call("GET", collection)["items"]
    except ApiError as error:
        if error.status == 404:  # this version does not serve the kind
            return []
        raise


def _remove_finalizers(plane, collection, objects):
    for metadata in objects:
        if metadata.get("finalizers"):
            plane.call("PATCH", f"{collection}/{metadata['name']}", {"metadata": {"finalizers": None}})


def _reset_namespace(plane, metadata):
    name = metadata["name"]
    if name not in KEPT_NAMESPACES:
        # No namespace controller runs: it takes five seconds, and could empty a new namespace of the same name.
        plane.call("DELETE", f"{NAMESPACES}/{name}/serviceaccounts")
        plane.call("DELETE", f"{NAMESPACES}/{name}/secrets")
        plane.call("DELETE", f"{NAMESPACES}/{name}")
        plane.call("PUT", f"{NAMESPACES}/{name}/finalize", {"metadata": {"name": name}, "spec": {"finalizers": []}})
    elif len(metadata["labels"]) > 1 or metadata.get("annotations"):
        plane.call("PATCH", f"{NAMESPACES}/{name}", {"metadata": {"labels": None, "annotations": None}})
