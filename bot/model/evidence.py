"""Typed facts about a pod or its cluster. Code switches on their types, and only a renderer reads their sentences."""

from collections.abc import Hashable, Iterable, Mapping
from typing import ClassVar, TypeVar

from msgspec import Struct

from bot.model.cause import Cause
from bot.model.kinds import Ref
from bot.model.sentences import Scope, Text, everything, show_quoting

Facts = Mapping[str, str | Ref]
E = TypeVar("E", bound="Evidence")


class Evidence(Struct, frozen=True, gc=False):
    """One fact in a diagnosis. A subclass holds the data, and `describe` puts it into words."""

    TAG: ClassVar[str] = ""

    def describe(self) -> Text:
        raise NotImplementedError

    def runbook_tags(self) -> tuple[str, ...]:
        """Tags that select runbook steps. A step applies if all the tags in its `when` are present."""
        return (self.TAG,) if self.TAG else ()

    def runbook_facts(self) -> Facts:
        """Values for the {name} fields in the runbook's command templates."""
        return {}


class Blocker(Evidence, frozen=True):
    """One reason why a pod cannot go on a node. Its sentence is a phrase about the node: "cordoned"."""

    CAUSE: ClassVar[Cause]

    @property
    def cause(self) -> Cause:
        return self.CAUSE

    @property
    def variant(self) -> Hashable:
        """What it is, without its figures. Nodes whose blockers are of the same variants are classified together."""
        return type(self)

    def detail(self) -> Text:
        """A longer description with all the figures, for JSON output."""
        return self.describe()


def described(evidence: Iterable[Evidence], scope: Scope = everything) -> list[str]:
    """The evidence as plain strings, with objects outside the scope hidden and empty strings left out."""
    return [said for each in evidence if (said := show_quoting(each.describe(), scope))]


def first_of(type_: type[E], evidence: Iterable[Evidence]) -> E | None:
    return next((each for each in evidence if isinstance(each, type_)), None)
