"""From a question and a snapshot to forecasts."""

from collections.abc import Callable, Collection, Iterable
from functools import partial

from msgspec import Struct

from bot.forecast.forecast import ReportProgress, forecast
from bot.forecast.manifests.apply import Applied, Live, applied
from bot.forecast.manifests.wanted import wanted_objects
from bot.forecast.missing_names import Unseen
from bot.forecast.needs import kinds_needed
from bot.forecast.node_targets import node_operations, operation_on
from bot.forecast.of_manifest import combined
from bot.forecast.questions import AboutManifest, AboutNodes, AboutScale, ForecastQuestion
from bot.forecast.scale_target import scale_operation
from bot.model.catalog import TYPE_OF
from bot.model.evidence import Evidence
from bot.model.forecast import Apply, Basis, Forecast, Operation, Scale, Verdict
from bot.model.kinds import Kind, Ref
from bot.model.sentences import Scope, everything
from bot.model.snapshot import Snapshot
from bot.model.words import listed

ReadLive = Callable[[Iterable[Ref]], Live]
_STEPS = 1000  # of progress, for each forecast of several


class NotRead(Evidence, frozen=True):
    kinds: tuple[Kind, ...]

    def describe(self) -> str:
        return f"The {listed(kind.resource for kind in self.kinds)} were not read in full."


class Prepared(Struct, frozen=True):
    """A question whose names have been found. What remains needs only the processor."""

    snapshot: Snapshot
    operations: tuple[Operation, ...]
    manifest: Applied | None = None
    unseen: Collection[Kind] = ()  # without these, the operation itself is not known


def kinds_for(question: ForecastQuestion) -> frozenset[Kind]:
    """What to read. That depends only on the type of the operation, so it is known before any name is found."""
    match question:
        case AboutNodes():
            return kinds_needed(operation_on(question, (), ""))
        case AboutScale():
            return kinds_needed(Scale(Ref(question.kind, question.namespace, question.name), 0))
    return kinds_needed(Apply(()))


def prepare(
    question: ForecastQuestion, snapshot: Snapshot, read_live: ReadLive, scope: Scope | None = None
) -> Prepared:
    """Raises Refusal if the question names nothing. `scope` is a channel's; None means the asker's own credentials."""
    match question:
        case AboutManifest(documents, namespace):
            wanted = (each for each in wanted_objects(documents, namespace) if not each.runs_once)
            refs = [e.ref for e in wanted if snapshot.get(TYPE_OF[e.kind], e.ref.namespace, e.ref.name)]
            manifest = applied(documents, namespace, snapshot, read_live(refs), may_read_live=scope is None)
            return Prepared(snapshot, (manifest.operation,), manifest, manifest.unseen)
        case AboutNodes():
            try:
                return Prepared(snapshot, tuple(node_operations(question, snapshot)))
            except Unseen as unseen:
                name = str(question.nodes.selector or "") if question.nodes.names else "the nodes"
                return Prepared(snapshot, (operation_on(question, question.nodes.names, name),), None, [unseen.kind])
        case AboutScale():
            try:
                return Prepared(snapshot, (scale_operation(question, snapshot, scope or everything),))
            except Unseen as unseen:
                if question.replicas is None:
                    raise
                guess = Scale(Ref(question.kind or unseen.kind, question.namespace, question.name), question.replicas)
                return Prepared(snapshot, (guess,), None, [unseen.kind])


def forecasts(prepared: Prepared, progress: ReportProgress | None = None) -> list[Forecast]:
    snapshot, manifest = prepared.snapshot, prepared.manifest
    operations = (*prepared.operations, *(manifest.alternatives if manifest else ()))
    if prepared.unseen:
        kinds = tuple(sorted(prepared.unseen))
        return [
            Forecast(
                cluster=snapshot.site.cluster,
                operation=operations[0],
                verdict=Verdict.UNKNOWN,
                basis=Basis.PROOF,
                reasons=(NotRead(kinds),),
                unseen=tuple(kind.resource for kind in kinds),
            )
        ]

    def share(index: int, done: int, total: int) -> None:
        if progress:
            progress(index * _STEPS + _STEPS * min(done, total) // max(total, 1), len(operations) * _STEPS)

    found = []
    for index, operation in enumerate(operations):
        share(index, 0, 1)
        found.append(forecast(snapshot, operation, partial(share, index)))
    return [combined(manifest, found)] if manifest else found
