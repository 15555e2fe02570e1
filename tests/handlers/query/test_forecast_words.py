import contextlib
import random

import pytest

from bot.forecast.questions import AboutNodes, AboutScale, NodeAction, Nodes, Noun
from bot.forecast.selector_syntax import parse_selector
from bot.model.errors import Refusal
from handlers.query.forecast_words import parse_forecast

NODE, POOL, ZONE = Noun


def parsed(text):
    return parse_forecast(text, {"prod", "staging"}.__contains__)


def on(action, *names, noun=None, selector=None, **more):
    return AboutNodes(NodeAction(action), Nodes(names, noun, selector and parse_selector(selector)), **more)


FORECASTS = {
    "forecast drain node-1": on("drain", "node-1"),
    "Forecast drain `node-1`, `node-2`": on("drain", "node-1", "node-2"),
    "forecast drain -l Team=Shop": on("drain", selector="Team=Shop"),
    "forecast loss -l “zone in (a, b)”": on("loss", selector="zone in (a,b)"),
    "forecast loss —each <http://topology.kubernetes.io/zone|topology.kubernetes.io/zone>": on(
        "loss", each="topology.kubernetes.io/zone"
    ),
    "forecast upgrade pool=general --surge 0": on("upgrade", selector="pool=general", surge=0),
    "forecast upgrade general --to big": on("upgrade", "general", to=Nodes(("big",))),
    "kubectl drain n1 --ignore-daemonsets --delete-emptydir-data": on("drain", "n1"),
    "<@U0BOT> is it safe to drain ip-10-0-1-23?": on("drain", "ip-10-0-1-23"),
    "hey, can we drain <http://ip-10-0-1-23.ec2.internal|ip-10-0-1-23.ec2.internal> right now?": on(
        "drain", "ip-10-0-1-23.ec2.internal"
    ),
    "is node-1 safe to drain?": on("drain", "node-1"),
    "can node first-1 be drained": on("drain", "first-1", noun=NODE),
    "is draining n1 and n2 ok?": on("drain", "n1", "n2"),
    "what happens if I take down node n1": on("drain", "n1", noun=NODE),
    "I’m about to drain all nodes in us-east-1a": on("drain", "us-east-1a"),
    "can I upgrade pool general?": on("upgrade", "general", noun=POOL),
    "can we upgrade the general node group to 1.34 with no surge": on("upgrade", "general", noun=POOL, surge=0),
    "ok to roll the batch pool 3 at a time?": on("upgrade", "batch", noun=POOL, surge=3),
    "can I replace pool old with pool new": on("upgrade", "old", noun=POOL, to=Nodes(("new",))),
    "is it safe to upgrade the cluster?": on("upgrade"),
    "what if we lose us-east-1a?": on("loss", "us-east-1a"),
    "what if zone a goes down": on("loss", "a", noun=ZONE),
    "would we survive the loss of us-east-1b": on("loss", "us-east-1b"),
    "do we survive any one zone?": on("loss", each=ZONE),
    "can we survive an AZ outage": on("loss", each=ZONE),
    "can we afford to lose a node?": on("loss", each=NODE),
    "will web fit at 40 replicas?": AboutScale("web", 40),
    "forecast scale deploy/web --replicas=40 -n shop": AboutScale("web", 40, "Deployment", "shop"),
    "forecast scale shop/web 1,000": AboutScale("web", 1000, "", "shop"),
    "forecast scale hpa/web": AboutScale("web", None, "HorizontalPodAutoscaler"),
    "can I scale the web deployment to 12 in namespace shop": AboutScale("web", 12, "Deployment", "shop"),
    "what if we scale web in shop to 12": AboutScale("web", 12, "", "shop"),
    "is there room for 40 replicas of web?": AboutScale("web", 40),
    "do we have capacity for 40 web pods": AboutScale("web", 40),
    "will web fit at its HPA max?": AboutScale("web", None),
}


@pytest.mark.parametrize(("text", "question"), FORECASTS.items(), ids=list(FORECASTS))
def test_the_ways_to_ask(text, question):
    assert parsed(text).question == question


@pytest.mark.parametrize(
    "text", ["forecast drain n1 --cluster prod", "can I drain n1 in prod?", "will web fit at 4 on the prod cluster"]
)
def test_a_cluster_is_named(text):
    assert parsed(text).cluster == "prod"


ORDINARY = [
    *("", "help", "web shop", "forecast", "forecast shop", "upgrade batch", "history", "cause cordoned", "scale shop"),
    *("is checkout down?", "why is web pending after the upgrade?", "why can't I drain node-1?", "is it safe?"),
    *("we lost us-east-1a and web is stuck", "the drain of node-1 is stuck", "did the upgrade break web?"),
    *("I scaled web to 40 and it is pending", "web won't scale to 40", "how do I drain a node", "is the drain done"),
    *("what happened when we drained node-1", "can I remove the taint from web", "drain is stuck on node-1"),
    *("can you check web?", "should I roll back web?", "is web safe?", "scaled web to 40", "upgrade pool a is stuck"),
    "Name: web\nAnnotations: last-applied-configuration:\n  " + '{"apiVersion":"v1","kind":"Pod"}\nEvents:',
    "```apiVersion: v1\nkind: Pod\nstatus:\n  phase: Pending```",
    "why is this stuck? ```apiVersion: v1\nkind: Pod```",
]


@pytest.mark.parametrize("text", ORDINARY)
def test_other_questions_are_no_forecasts(text):
    assert parsed(text) is None


@pytest.mark.parametrize("text", ["can I upgrade checkout?", "what if web goes down", "drain shop", "can I kill web-1"])
def test_words_that_may_be_about_a_workload_can_fall_back(text):
    assert parsed(text).otherwise == text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("forecast drain", "Name the nodes"),
        ("forecast drain n1 -l a=b", "not both"),
        ("forecast drain -l a==b==c", "no label selector"),
        ("forecast drain n1 --dry-run", "no option --dry-run"),
        ("forecast upgrade general --surge many", "whole number"),
        ("forecast scale web", "--replicas=N"),
        ("forecast apply", "code block"),
        ("forecast the weather tomorrow in Paris", "Say what to forecast"),
    ],
)
def test_a_forecast_that_is_asked_for_badly(text, cause):
    with pytest.raises(Refusal, match=cause):
        parsed(text)


MANIFEST = """apiVersion: v1
kind: Pod
metadata:
  name: web
spec:
  containers:
  - image: example.com/app:1
    args: ["a > b && c", "https://example.com/x"]
---
apiVersion: v1
kind: Service
"""
ESCAPED = MANIFEST.replace("&", "&amp;").replace(">", "&gt;")
LINKED = ESCAPED.replace("example.com/app:1", "<http://example.com/app:1|example.com/app:1>").replace(
    "https://example.com/x", "<https://example.com/x>"
)
PASTES = {
    "in a code block": f"```{ESCAPED}```",
    "with a language": f"```yaml\n{ESCAPED}```",
    "with links": f"<@U0BOT> will this fit?\n```{LINKED}```\nthanks",
    "with no block": f"forecast apply {LINKED}",
    "with hard spaces": ESCAPED.replace(" ", "\xa0"),
    "from a phone": ESCAPED.replace("---", "—-").replace('["', "[“").replace('", "', "”, “").replace('"]', "”]"),
    "with bullets": ESCAPED.replace("- image", "• image"),
    "in two blocks": "```{}``` and ```{}```".format(*ESCAPED.split("---\n")),
    "with an open block": f"```\n{ESCAPED}",
}


@pytest.mark.parametrize("text", PASTES.values(), ids=list(PASTES))
def test_a_pasted_manifest_is_restored(text):
    pod, service = parsed(text).question.documents

    assert pod.body["spec"]["containers"] == [
        {"image": "example.com/app:1", "args": ["a > b && c", "https://example.com/x"]}
    ]
    assert service.kind == "Service"


@pytest.mark.parametrize(
    ("words", "namespace", "cluster"),
    [
        ("forecast apply -n shop", "shop", ""),
        ("is it safe to apply", "", ""),
        ("can I apply this to shop in prod?", "shop", "prod"),
        ("will this fit in the cluster?", "", ""),
    ],
)
def test_the_words_around_a_manifest(words, namespace, cluster):
    asked = parsed(f"{words} ```{ESCAPED}```")

    assert (asked.question.namespace, asked.cluster) == (namespace, cluster)


def test_any_mix_of_words_is_read_or_refused():
    words, chance = " ".join([*FORECASTS, *PASTES.values()]).split(" "), random.Random(1)
    for _ in range(1500):
        start = chance.choice(list(FORECASTS)).split()[: chance.randint(0, 4)]
        with contextlib.suppress(Refusal):
            parsed(" ".join(start + chance.choices(words, k=chance.randint(0, 6))))
