"""The forecast of a manifest. Where it cannot be told what the apply does, each possibility is played."""

from collections.abc import Sequence

from msgspec.structs import replace

from bot.forecast.manifests.apply import Applied
from bot.model.evidence import Evidence
from bot.model.forecast import WORST_FIRST, Basis, Forecast, Verdict


class MayBeEither(Evidence, frozen=True):
    worst: Verdict
    best: Verdict

    def describe(self) -> str:
        return f"The verdict depends on that: it is {self.worst} one way, and {self.best} the other."


def combined(manifest: Applied, found: Sequence[Forecast]) -> Forecast:
    """`found` has a forecast for each of the manifest's operations. The answer shows the worst."""
    worst, *others = sorted(found, key=lambda each: WORST_FIRST.index(each.verdict))

    def is_always_hurt(workload: object) -> bool:
        return all(any(p.certain and p.workload == workload for p in each.problems) for each in others)

    answer = replace(
        worst,
        operation=manifest.operation,
        basis=Basis.PROOF if all(each.basis is Basis.PROOF for each in found) else Basis.SIMULATION,
        orders=sum(each.orders for each in found),
        problems=tuple(
            replace(each, certain=each.certain and is_always_hurt(each.workload)) for each in worst.problems
        ),
        notes=(*manifest.notes, *worst.notes),
        assumptions=(*manifest.assumptions, *worst.assumptions),
    )
    if not others or others[-1].verdict is worst.verdict:
        return replace(answer, notes=(*manifest.open_points, *answer.notes))
    reasons = (*manifest.open_points, MayBeEither(worst.verdict, others[-1].verdict), *worst.reasons)
    return replace(answer, verdict=Verdict.UNKNOWN, reasons=reasons)
