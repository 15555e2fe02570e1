"""The proofs against the simulation, on random clusters and under policies that no real scheduler would follow."""

from collections import Counter
from random import Random

from bot.forecast import trials
from bot.forecast.proofs.prove import prove
from bot.forecast.scenario import scenario_of
from bot.model.forecast import Drain, Loss, PoolUpgrade, Scale
from bot.model.kinds import Kind, Ref
from bot.simulation.budget import Budget
from bot.simulation.policy import policies_for
from tests.builders import HOST, ZONE, apart, budget, cluster, deployment, node, spec, spread, term


def at_random(lot):
    names = [f"n{i}" for i in range(lot.randint(3, 8))]
    things = [node(name, lot.choice(("4", "8", "16")), zone="abc"[i % 3]) for i, name in enumerate(names)]
    apps = ("web", "api", "db")[: lot.randint(1, 3)]
    for app in apps:
        spreading = spread(lot.choice((ZONE, ZONE, HOST)), nodeTaintsPolicy=lot.choice(("Honor", "Ignore")))
        rules = (
            {},
            {"affinity": apart(term(lot.choice(apps), lot.choice((HOST, HOST, ZONE))))},
            {"topologySpreadConstraints": [spreading | {"labelSelector": term(app)["labelSelector"]}]},
            {"nodeSelector": {ZONE: lot.choice("abc")}},
        )
        template = spec(lot.choice(("250m", "1", "1300m")), **lot.choice(rules))
        things += deployment(template, key=f"shop/{app}", pending=0, on=lot.sample(names, lot.randint(1, 3)))
        things += [budget(app, app, maxUnavailable=lot.choice((0, 1, 1, 1)))] if lot.random() < 0.3 else []
    some = tuple(lot.sample(names, lot.randint(1, 3)))
    upgrade = PoolUpgrade(lot.choice((some, tuple(names))), surge=lot.randint(0, 2))
    scale = Scale(Ref(Kind.DEPLOYMENT, "shop", "web"), lot.randint(4, 20))
    return scenario_of(cluster(things), lot.choice((Drain(some), Loss(some), upgrade, scale)))


def test_what_is_proved_holds_however_pods_land(monkeypatch):
    proved = Counter()
    for seed in range(150):
        scenario = at_random(Random(seed))
        proof = prove(scenario, lambda share: None)
        proved.update(safe=proof.safe, unsafe=proof.unsafe)
        monkeypatch.setattr(trials, "scored", policies_for(scenario.snapshot).__getitem__)
        for order in range(4) if proof.safe or proof.unsafe else ():
            harmed = trials.TrialRunner(scenario).play(order, Budget(10**6)).harmed
            assert bool(harmed) is proof.unsafe, f"seed {seed}"

    assert min(proved["safe"], proved["unsafe"]) >= 10
