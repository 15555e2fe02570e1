"""Applies fixes for real and counts the pods: each that makes a claim, and each known fix that gets none."""

import shlex
from functools import partial
from random import Random

from bot.explain.diagnose import explain
from bot.fixes.evictions import Evicts
from bot.model.change import FixKind
from bot.model.evidence import first_of
from bot.render.wording import fix_summary
from tests.comparison import device_incidents, known_fixes
from tests.comparison.builder import IncidentBuilder
from tests.comparison.claims import QUESTION, claim_of, fixes_for, why_no_claim
from tests.comparison.incidents import CALLS_FOR, INCIDENTS, NEVER_CLAIM, PAIR, ROTATION
from tests.comparison.lab import expect, key_of
from tests.comparison.new_nodes import add_copies
from tests.comparison.stability import APPS, kubectl, replicas_of, run_until_stable
from tests.rig.specs import placed

EXACT, MORE = "fixes that cleared as many as claimed", "fixes that cleared more"
USELESS, WITHHELD = "known fixes with no claim that did not work", "known fixes with no claim that worked"
_KNOWN = "known fix"
MAX_DRAWS = 24


def prove_all(lab, seed):
    """Not every draw of an incident calls for its kind of fix. It is drawn again until one does."""
    build = ROTATION[seed % len(ROTATION)]
    kind, tried = CALLS_FOR.get(build), _try_each(lab, build, seed)
    if kind is None or kind in NEVER_CLAIM or any(source != _KNOWN and found == kind for source, found in tried):
        return
    for draw in range(1, MAX_DRAWS):
        lab.counts["incidents drawn again", str(kind)] += 1
        if prove_one(lab, kind, f"{seed}/{draw}", build):
            return


def prove_with_devices(lab, seed):
    _try_each(lab, device_incidents.ROTATION[seed % len(device_incidents.ROTATION)], seed)


def _try_each(lab, build, seed):
    """The incident is built anew for each fix. The scheduler breaks ties at random, so it is diagnosed anew too."""
    done = set()
    while True:
        checks = _checks(lab, build, seed)
        left = sorted(checks.keys() - done)
        if left:
            checks[left[0]]()
            done.add(left[0])
        if len(left) <= 1:
            lab.counts["incidents", "with a fix to try" if done else "with none"] += 1
            return done


def prove_one(lab, kind, seed, build=None):
    """Returns whether the incident got a claim for that kind of fix."""
    for (source, found), check in _checks(lab, build or INCIDENTS[kind], seed).items():
        if found == kind:
            check()
            return source != _KNOWN
    return False


def _checks(lab, build, seed):
    """Builds the incident. Each check changes the cluster, so only one of them can be run."""
    lab.world.reset()
    incident = IncidentBuilder(lab, Random(seed))
    build(incident)
    pods = incident.complicate()
    if not (before := replicas_of(lab, pods)).short:
        return {}
    snapshot = lab.snapshot("shop")
    incident.steps.append(f"{before}: {_placements(pods)}")
    explain(snapshot, QUESTION)  # the whole card must come out too
    claims = {key: fix for key, fix in fixes_for(snapshot).items() if claim_of(fix) is not None}
    checks = {(cause, _kind_of(fix)): partial(_prove, incident, before, fix) for (cause, _), fix in claims.items()}
    for kind, apply in known_fixes.of(incident).items():
        if kind not in {fix.kind for fix in claims.values()}:
            checks[_KNOWN, kind] = partial(_try_unclaimed, incident, before, snapshot, kind, apply)
    return checks


def _kind_of(fix):
    return PAIR if "Neither is enough alone" in fix_summary(fix) else fix.kind


def _apply(incident, fix, details):
    if fix.kind is FixKind.ADD_NODES:
        expect(fix.add_nodes, f"it names no node to copy{details}")
        add_copies(incident, {each.like: each.count for each in fix.add_nodes})
        return
    expect(fix.commands, f"{fix.kind} has no command{details}")
    for command in fix.commands:
        program, *arguments = shlex.split(command)
        expect(program == "kubectl", f"not kubectl{details}")
        done = kubectl(incident.lab, incident.r, *arguments)
        expect(done.returncode == 0, f"{fix.kind} fails: {done.stderr.strip()}{details}")


def _prove(incident, before, fix):
    lab, claimed = incident.lab, claim_of(fix)
    details = _indented(fix_summary(fix), *fix.commands, *incident.steps)
    expect(claimed > 0 and fix.kind not in NEVER_CLAIM, f"{fix.kind} has no claim to make{details}")
    running = {key_of(pod) for pod in lab.every("pods") if placed(pod) and pod["metadata"]["namespace"] != "shop"}
    _apply(incident, fix, details)

    def cleared(pods):
        return before.short - replicas_of(lab, pods).short

    def neighbour_is_available():
        if fix.kind is not FixKind.SHRINK_NEIGHBOUR:
            return True
        shrunk = [d for d in lab.every("deployments", APPS) if key_of(d) in fix_summary(fix)]
        counts = ("replicas", "updatedReplicas", "availableReplicas")
        return shrunk and all(d["status"].get(name) == d["spec"]["replicas"] for d in shrunk for name in counts)

    def as_claimed(pods):
        return cleared(pods) >= claimed and neighbour_is_available()

    after, unfinished = run_until_stable(lab, incident.r, as_claimed)
    if not (unfinished or as_claimed(after)):
        # The scheduler can miss a change, and then tries again after five minutes, or as soon as it is restarted.
        lab.plane.stop_api_server()
        lab.plane.start_api_server()
        after, unfinished = run_until_stable(lab, incident.r, as_claimed)
        lab.counts["restarts of the scheduler", str(fix.kind)] += 1
    details += _indented(f"became {_placements(after)}")
    expect(not unfinished, f"after {fix.kind}, {unfinished}{details}")
    expect(cleared(after) >= claimed, f"{fix.kind} claims {claimed} and clears {cleared(after)}{details}")
    expect(neighbour_is_available(), f"the shrunk neighbour lacks replicas{details}")
    evicted = running - set(map(key_of, after)) if fix.kind is not FixKind.SHRINK_NEIGHBOUR else ()
    expect(not evicted or first_of(Evicts, fix.effects), f"{fix.kind} does not say that it evicts {evicted}{details}")
    if evicted:
        lab.counts["fixes that evicted others, and said so", str(fix.kind)] += 1
    lab.counts[EXACT if cleared(after) == claimed else MORE, str(_kind_of(fix))] += 1


def _try_unclaimed(incident, before, snapshot, kind, apply):
    """A fix works if it leaves fewer replicas short, and no fewer running."""
    lab = incident.lab
    volumes = len(lab.every("persistentvolumes"))
    apply()
    pods, unfinished = run_until_stable(lab, incident.r)
    details = _indented(*incident.steps, f"became {_placements(pods)}")
    expect(not unfinished, f"after the known fix {kind}, {unfinished}{details}")
    after = replicas_of(lab, pods)
    if after.short >= before.short or after.running < min(before.running, after.wanted):
        lab.counts[USELESS, str(kind)] += 1
        return
    reason = why_no_claim(kind, snapshot, provisioned=len(lab.every("persistentvolumes")) > volumes)
    offered = [f"for {cause}: {fix_summary(fix)}" for (cause, _), fix in fixes_for(snapshot).items()]
    expect(reason, f"{kind} was withheld, and clears {before.short - after.short}{_indented(*offered)}{details}")
    lab.counts[WITHHELD, f"{kind} ({reason})"] += 1


def _indented(*lines):
    return "".join(f"\n  {line}" for line in lines)


def _placements(pods):
    own = (pod for pod in pods if pod["metadata"].get("ownerReferences"))
    return " ".join(f"{pod['metadata']['name']}@{pod['spec'].get('nodeName', '-')}" for pod in own)
