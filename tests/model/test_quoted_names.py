import pytest

from bot.model.quoted_names import hide_names

CASES = {
    'Post "https://hook.bank.svc:443/mutate"': 'Post "https://…:443/mutate"',
    "lookup db-0.db.bank.svc.cluster.local: no such host": "lookup …: no such host",
    'User "system:serviceaccount:bank:teller" cannot': 'User "system:serviceaccount:…" cannot',
    "GET /api/v1/namespaces/bank/secrets/key failed": "GET /api/v1/namespaces/… failed",
    "spiffe://cluster.local/ns/bank/sa/teller": "spiffe://cluster.local/ns/…",
    'in the namespace "bank"': 'in the namespace "…"',
    r"{\"namespace\": \"bank\"}": r"{\"namespace\": \"…\"}",
    "namespace=bank, kind=Pod": "namespace=…, kind=Pod",
    "is used in namespace bank.": "is used in namespace ….",
    "no agent in the kube-system namespace": "no agent in the … namespace",
    "failed to get Secret bank/key: not found": "failed to get Secret …: not found",
    'err pod="bank/ledger-0"': 'err pod="…"',
    "Preempted by bank/ledger-0 on node n1": "Preempted by … on node n1",
    "claim shop/data and claim bank/data": "claim shop/data and claim …",
}
LEFT_WHOLE = (
    'Post "https://hook.shop.svc:443"',
    'Failed to pull image "grafana/grafana:11"',
    "3 node(s) didn't match pod affinity/anti-affinity rules",
    "The pod karpenter.sh/do-not-disrupt annotation",
    "A change in another namespace could help. Its namespace: see above.",
)


@pytest.mark.parametrize(("text", "shown"), [*CASES.items(), *((each, each) for each in LEFT_WHOLE)])
def test_only_the_namespace_shop_may_be_seen(text, shown):
    assert hide_names(text, "shop".__eq__, "…") == shown
