import random

import pytest

from bot.model.cause import Cause
from bot.model.diagnosis import Question
from bot.model.errors import Refusal
from bot.model.kinds import Kind
from bot.services.ask.requests import AboutCause, AboutCluster, AboutTalk, AboutText, Help, History
from handlers.query.cleaning import shell_option
from handlers.query.parsing import MAX_TYPED, parse, parse_words

WEB, DEPLOYMENT = Question("web", "shop"), Question("web", "shop", Kind.DEPLOYMENT)
FORMS = {
    "web shop": WEB,
    "shop/web": WEB,
    "shop/web shop": WEB,
    "web -n shop": WEB,
    "-n shop web": WEB,
    "web -nshop": WEB,
    "web --namespace=shop": WEB,
    "namespace=shop pod=web": WEB,
    "why is web pending in shop?": WEB,
    "can you tell me why the web pods are stuck in shop": WEB,
    "why isn’t web starting?": Question("web"),
    "recheck": Question(),
    "web": Question("web"),
    "web -A": Question("web"),
    "check shop": Question("check", "shop"),
    "job shop": Question("job", "shop"),
    "help shop": Question("help", "shop"),
    "cause -n shop": Question("cause", "shop"),
    "deploy/web": Question("web", "", Kind.DEPLOYMENT),
    "shop/history": Question("history", "shop"),
    "deploy/history": Question("history", "", Kind.DEPLOYMENT),
    "cronjob/prune": Question("prune", "", "CronJob"),
    "cj prune shop": Question("prune", "shop", "CronJob"),
    "deploy/web shop": DEPLOYMENT,
    "deployment web shop": DEPLOYMENT,
    "deployment.apps/web -n shop": DEPLOYMENT,
    "shop/Deployment/web": DEPLOYMENT,
    "kubectl describe pod web -n shop": Question("web", "shop", Kind.POD),
    "kubectl get pods -n shop": Question("", "shop"),
    "web-7d9f8c6b5-x2… shop": Question("web-7d9f8c6b5-x2", "shop"),
    "": Question(),
    "check again": Question(),
    "what is pending?": Question(),
    "-n shop": Question("", "shop"),
}


@pytest.mark.parametrize(("text", "question"), FORMS.items())
def test_forms(text, question):
    assert parse_words(text).readings[0] == question


@pytest.mark.parametrize(
    ("text", "other"),
    [
        ("shop", Question("", "shop")),
        ("shop web", WEB),
        ("pod b", Question("b", "", Kind.POD)),
        ("job/a", Question("a", "job")),
    ],
)
def test_what_else_the_words_may_mean(text, other):
    assert parse(text).readings[1:] == (other,)


UNTIDY = {
    "non-breaking spaces": "api.v2-0\u00a0shop\u202f--cluster\u00a0prod",
    "backticks": "`api.v2-0` `shop` --cluster `prod`",
    "a code block": "```api.v2-0 shop --cluster prod```",
    "bold and italics": "*api.v2-0* _shop_ --cluster prod",
    "capitals": "Api.v2-0 SHOP --Cluster Prod",
    "an auto-linked name": "<http://api.v2-0|api.v2-0> shop --cluster prod",
    "a link with no label": "<http://api.v2-0> shop --cluster prod",
    "a link to part of it": "<http://api.v2|api.v2>-0 shop --cluster prod",
    "an em dash": "api.v2-0 shop —cluster prod",
    "an en dash and a non-breaking hyphen": "api.v2‑0 –n shop –cluster=prod",
    "curly quotes": "“api.v2-0” ‘shop’ --cluster=“prod”",
    "entities": "&lt;api.v2-0&gt; &lt;shop&gt; --cluster prod",
    "zero-width characters": "\ufeffapi.v2\u200b-0 sh\u00adop\u200e --cluster prod\u2060",
    "full-width letters": "ａｐｉ.v2-0\u3000shop --cluster prod",
    "a mention and punctuation": "<@U0BOT>: api.v2-0, shop --cluster prod.",
    "line breaks": " api.v2-0\r\nshop\t--cluster prod\n",
}


@pytest.mark.parametrize("text", UNTIDY.values(), ids=list(UNTIDY))
def test_untidy_text_means_the_same(text):
    request = parse(text)

    assert (request.readings[0], request.cluster) == (Question("api.v2-0", "shop"), "prod")


OTHERS = {
    "help": Help(),
    "—help": Help(),
    "?": Help(),
    "cause": Help(),
    "Cause `cordoned`": AboutCause(Cause.CORDONED),
    "cause image pull": AboutCause(Cause.IMAGE_PULL),
    "history": History(),
    "History `web`": History("web"),
    "history please": History(),
    "history last night": History(period="last night"),
    "history last deploy": History(),
    "history yesterday": History(period="yesterday"),
    "history of web": History("web"),
    "history deploy/web": History("web"),
    "history shop/web": History("shop/web"),
    "history web shop": History("shop/web"),
    "check again": AboutCluster(),
    **{
        text: AboutTalk(text)
        for text in ("is web down?", "any update?", "web deploy", "web cart db", "la " * 29 + "la")
    },
    "-A": AboutCluster(everywhere=True),
    "--cluster prod": AboutCluster(cluster="prod"),
    "0/3 nodes are available: 3 Insufficient cpu.": AboutText("0/3 nodes are available: 3 Insufficient cpu."),
    "```Node: &lt;none&gt;\n0/1 nodes are available: 1 Too many pods.```": AboutText(
        "Node: <none>\n0/1 nodes are available: 1 Too many pods."
    ),
}


@pytest.mark.parametrize(("text", "request_"), OTHERS.items())
def test_other_requests(text, request_):
    assert parse(text) == request_


REFUSED = {
    "web -n": "-n needs the name of a namespace",
    "web -n a -n b": "one namespace",
    "shop/web -n other": "two namespaces, shop and other",
    "web -n shop -A": "either -n or -A",
    "web --force": "no option --force",
    "web$(id) shop": "no Kubernetes name",
    "web a.b": "no name of a namespace",
    "🔥": "no Kubernetes name",
    "history web$": "no Kubernetes name",
    "cause cordon": "Did you mean cordoned?",
    "x" * (MAX_TYPED + 1): "the limit is 100,000",
}


@pytest.mark.parametrize(("text", "why"), REFUSED.items(), ids=[text[:20] for text in REFUSED])
def test_refusals(text, why):
    with pytest.raises(Refusal) as refusal:
        parse(text)
    assert why in str(refusal.value)


def test_any_text_is_refused_or_gives_only_names_that_kubernetes_allows():
    chance = random.Random(3)
    pieces = [
        *"/ =-—`<>|.?*\u00a0\n%",
        " ",
        " ",
        "web",
        "shop",
        "-n",
        "-A",
        "pod",
        "cause",
        "--cluster",
        "<http://",
        "é",
    ]
    questions = []
    for _ in range(4000):
        try:
            request = parse("".join(chance.choices(pieces, k=chance.randint(0, 8))))
        except Refusal:
            continue
        questions += getattr(request, "readings", ())

    assert len(questions) > 500
    assert set("".join(each.name + each.namespace for each in questions)) <= set("abcdefghijklmnopqrstuvwxyz.-")


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("—context", "--context"),
        ("–n", "-n"),
        ("–from=a–b", "--from=a–b"),
        ("a—b.json", "a—b.json"),
        ("-", "-"),
        ("", ""),
    ],
)
def test_pretty_dashes_in_a_shell(typed, meant):
    assert shell_option(typed) == meant
