"""Asks about a built cluster, and reads the answer."""

from operator import attrgetter

from bot.explain.diagnose import explain
from bot.model.diagnosis import Question
from bot.model.pod import Pod
from bot.render.wording import fix_summary, free_room, summary
from bot.scheduling.replay import replay
from tests.builders import cluster


def blockers(*things, name="web", **site):
    """The causes that block the pod on each node."""
    snapshot = cluster(*things, **site)
    table = replay(snapshot.get(Pod, "shop", name), snapshot).table(snapshot)
    return {node_name: [blocker.cause for blocker in row] for node_name, row in table.items()}


def fitting(*things, **options):
    return [name for name, causes in blockers(*things, **options).items() if not causes]


def card(*things, **site):
    """The one diagnosis in the namespace shop."""
    (diagnosis,) = explain(cluster(*things, **site), Question(namespace="shop"))
    return diagnosis


def fix_of(diagnosis, kind):
    return next((fix for fix in diagnosis.fixes if fix.kind == kind), None)


def commands(diagnosis):
    return [
        *(command for fix in diagnosis.fixes for command in fix.commands),
        *(command.line for command in diagnosis.confirm),
    ]


def text(diagnosis):
    """All that its card shows, but for the scheduler's own message."""
    gauges = (free_room(row.gauge) for row in diagnosis.rows if row.gauge)
    fixes = (fix_summary(fix) for fix in diagnosis.fixes)
    return "\n".join((summary(diagnosis), *gauges, *fixes, *commands(diagnosis), diagnosis.prevent))


def assert_shows(diagnosis, words):
    """A word that starts with "!" must not be there."""
    shown = text(diagnosis)
    wrong = [word for word in words if (word.removeprefix("!").lower() in shown.lower()) == word.startswith("!")]
    assert not wrong, f"{wrong} in:\n{shown}"


def evidence(diagnosis, type_):
    """Its evidence of that type, in the card's order."""
    return [each for each in all_evidence(diagnosis) if isinstance(each, type_)]


class Like:
    """Equal to any instance of the type that has these fields. `error__fault` stands for `error.fault`."""

    def __init__(self, type_, /, **fields):
        self.type, self.fields = type_, fields

    def __eq__(self, other):
        return isinstance(other, self.type) and all(
            attrgetter(name.replace("__", "."))(other) == value for name, value in self.fields.items()
        )

    def __repr__(self):
        return f"Like({self.type.__name__}, {self.fields})"


def assert_holds(diagnosis, *expected):
    """Each is a piece of evidence, or a `Like`."""
    missing = [each for each in expected if each not in all_evidence(diagnosis)]
    assert not missing, "\n".join(map(str, (f"{missing} not in:", *all_evidence(diagnosis))))


def all_evidence(diagnosis):
    headline, states = diagnosis.finding.headline, (state for row in diagnosis.rows for state in row.states)
    links = (link for link in diagnosis.chain.links if link not in headline)
    return (*headline, *links, *diagnosis.why, *states, *diagnosis.more, *diagnosis.warnings, *diagnosis.caveats)
