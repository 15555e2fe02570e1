"""What people's own words lead to."""

import random
import time

import pytest

from bot.explain.talk import topic_of
from bot.model.errors import Refusal
from bot.services.ask.requests import AboutMessage, AboutWorkload
from handlers.query.parsing import MAX_TYPED, parse
from tests.services.ask.talk_scene import CART, CHECKOUT, HASH, LIMITED, PROD, answered

EVERYTHING = "list blog data default lab ledger monitoring pay shop"
# What is said, what gets a card, and words of the answer.
SAID = [
    ("is checkout down?", "shop/checkout", ""),
    ("checkout down", "shop/checkout", ""),
    ("my checkout deploy is stuck, can someone help?", "shop/checkout", ""),
    ("Checkout's pods won't come up since the 14:00 release, any idea what gives?", "shop/checkout", ""),
    ("why is web pending in shop?", "shop/web", ""),
    ("are checkout and cart ok?", "shop/cart shop/checkout", ""),
    ("checkout cart", "shop/cart shop/checkout", ""),
    ("are checkout and search ok?", "shop/checkout", "No pod of Deployment/search in shop is Pending"),
    ("checkout, cart, web and cache are all down", "list shop", "4 workloads waiting"),
    (f"can you look at {CHECKOUT} and checkout?", "shop/checkout", ""),
    ("what's wrong with the workers in blog", "blog/worker", ""),
    ("is check-in or checko broken", "", "I found no pod, workload"),
    ("why is checko pending", "shop/checkout", ""),
    # Namespaces and clusters
    ("anything stuck in blog?", "list blog", ""),
    ("how is quiet doing", "", "Nothing is Pending in namespace quiet"),
    ("is anything broken?", EVERYTHING, ""),
    ("is anything broken in staging?", "list lab", ""),
    ("is worker down?", "blog/worker shop/worker", ""),
    ("is web down?", "shop/web", ""),
    ("is web down in blog?", "", "Another web, in shop on prod, is short of pods"),
    ("is cart down in blog?", "", "Did you mean shop/cart"),
    ("is checkout down in staging?", "", "Another checkout, in shop on prod, is short of pods"),
    ("an outage in blog, it seems", "list blog", ""),
    ("is worker down -n blog", "blog/worker", ""),
    ("why is checkout down --cluster staging", "", "In staging: No pod"),
    ("checkout/cart down?", "shop/cart shop/checkout", ""),
    ("checkout prod", "shop/checkout", ""),
    ("is checkout down in qa?", "shop/checkout", "no namespace or cluster named qa"),
    ("is ledger ok?", "list ledger", "auditor"),
    ("is trainer ok?", "lab/trainer", ""),
    ("web in blog and cart in shop", "shop/cart", "No pod of Deployment/web in blog"),
    ("in blog the worker is down, and in shop web", "blog/worker shop/web", ""),
    ("is worker down in blog and shop?", "blog/worker shop/worker", ""),
    ("worker in blog, and worker and cart in shop", "blog/worker shop/cart shop/worker", ""),
    ("cart in blog and web in shop", "shop/web", "Did you mean shop/cart"),
    # The handover
    ("I'm taking over on call, what's open?", EVERYTHING, ""),
    ("anything Dana or Kim left for me?", EVERYTHING, "I know no workload"),
    ("everything ok except checkout?", EVERYTHING, ""),
    ("anything else in blog?", "list blog", ""),
    # Common words that are names too
    ("what's the status of checkout?", "shop/checkout", ""),
    ("any update on cart?", "shop/cart", ""),
    ("is cart using the default scheduler?", "shop/cart", ""),
    ("status", "shop/status", ""),
    ("status shop", "shop/status", ""),
    ("is the deployment status stuck?", "shop/status", ""),
    ("is prometheus down?", "monitoring/prometheus", ""),
    # Typos
    ("is chekout down?", "", "Did you mean checkout"),
    ("my chekout deploy is wedged, send cavalry", "", "Did you mean checkout"),
    ("is chekout down in quiet?", "", "There is no pod or workload named chekout in quiet"),
    ("is invoicer down in quiet?", "", "I know no pod or workload named invoicer"),
    ("are cart and chekout down?", "shop/cart", "Did you mean checkout"),
    ("anything stuck in shpo?", "", "no namespace shpo"),
    ("web shpo", "", "Did you mean shop"),
    ("who wants lunch or coffee?", "", "I found no pod, workload"),
    # CronJobs, releases and applications
    ("prune shop", "shop/prune-29310002", "newest of 3 stuck runs of CronJob/prune"),
    ("cronjob/prune", "shop/prune-29310002", ""),
    ("cj prune", "shop/prune-29310002", ""),
    ("pru shop", "shop/prune-29310002", ""),
    ("did the prune cron run last night?", "shop/prune-29310002", ""),
    ("prune-29310000 shop", "shop/prune-29310000", ""),
    ("cronjob/checkout", "", "no CronJob named checkout"),
    ("billing", "pay/db-migrate", "part of the Helm release billing"),
    ("helm upgrade of billing hangs", "pay/db-migrate", ""),
    ("deploy/billing", "", "1 of 1 pod Running"),
    ("etl", "data/etl-schema", ""),
    ("mq", "", "No pod of the Helm release mq in data is Pending"),
    ("checkout-prod", "shop/checkout", "Argo CD application checkout-prod"),
    ("search-prod", "", "No pod of the Argo CD application search-prod in shop is Pending"),
    ("storefront", "blog/comments shop/cart", ""),
    ("biling", "", "Did you mean billing"),
    # Pods that have been replaced
    (f"checkout-{HASH}-zzzzz", "shop/checkout", "is gone"),
    ("why is cart-5b7c9d6f48-w9zpq stuck?", "shop/cart", "is gone"),
    ("prune-29300000-w9zpq shop", "shop/prune-29310002", ""),
    ("search-5b7c9d6f48-w9zpq", "", "is gone. No pod of Deployment/search"),
]


@pytest.mark.parametrize(("text", "expected", "words"), SAID, ids=[row[0] for row in SAID])
def test_what_is_said(text, expected, words):
    about, said = answered(parse(text))

    assert about == expected, said
    assert words in said


SCOPED = [
    ("is worker down?", "shop/worker"),
    ("storefront", "shop/cart"),
    ("is anything broken?", "list shop"),
    ("is auditor down?", ""),
    ("is audtor down?", ""),
    ("billing", ""),
    ("auditor-5b7c9d6f48-w9zpq", ""),
]


@pytest.mark.parametrize(("text", "expected"), SCOPED)
def test_a_limited_channel_learns_no_other_name(text, expected):
    about, said = answered(parse(text), LIMITED)

    assert about == expected, said
    assert not [
        name
        for name in ("blog", "comments", "ledger", "auditor", "db-migrate")
        if name in said.replace(text, "") and name not in text
    ]


IN_A_THREAD = {
    **dict.fromkeys(
        ("any update?", "status?", "update", "thoughts?", "is it fixed now?", "still wedged, Dana?"), False
    ),
    **dict.fromkeys(("and cart?", "what about blog", "is chekout ok too?", CART, "and pay/nosuch?"), True),
}


@pytest.mark.parametrize(("text", "names"), IN_A_THREAD.items())
def test_whether_a_reply_names_something(text, names):
    assert bool(topic_of(text, [PROD], in_thread=True).questions) is names


def test_an_answer_about_a_run_that_has_gone_is_checked_against_the_next():
    assert answered(AboutWorkload("prod", "shop", "Job/prune-29300000"))[0] == "shop/prune-29310002"


def test_any_text_gets_an_answer_or_a_refusal():
    chance = random.Random(5)
    pieces = [*"/ =:.-'\n", " ", " ", "web", "shop", "pod", "in", "namespace", "cluster", "app", "é", "s", CART, "Kube"]
    for _ in range(300):
        text = "".join(chance.choices(pieces, k=chance.randint(0, 12)))
        answered(AboutMessage(text))
        try:
            answered(parse(text))
        except Refusal:
            continue


@pytest.mark.parametrize(
    "piece", ["a", "a-", "a/", "1/1 ", "w{} ", "pod w-{} ", "shop/x-{} ", "in n{} ", "ns=n{} ", "\n"]
)
def test_the_longest_text_is_read_quickly(piece):
    text, began = "".join(map(piece.format, range(MAX_TYPED)))[:MAX_TYPED], time.process_time()

    topic_of(text, [PROD])

    assert time.process_time() - began < 3
