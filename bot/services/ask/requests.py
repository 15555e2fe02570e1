"""What a person can ask for."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import TypeVar

from msgspec import Struct

from bot.model.cause import Cause
from bot.model.diagnosis import Question
from bot.model.errors import NoSuchName, NotPending, Refusal

T = TypeVar("T")


class Help(Struct, frozen=True):
    pass


class AboutCause(Struct, frozen=True):
    cause: Cause


class History(Struct, frozen=True):
    name: str = ""  # NAME or NAMESPACE/NAME; empty: all
    period: str = ""  # such as "last night"


class AboutTalk(Struct, frozen=True):
    """A question in someone's own words. Only the cluster can tell which of them are names."""

    text: str


class AboutText(Struct, frozen=True):
    text: str


class AboutCluster(Struct, frozen=True):
    readings: tuple[Question, ...] = (Question(),)  # what the words may mean, the likeliest first
    cluster: str = ""  # empty: any
    everywhere: bool = False  # -A


class AboutWorkload(Struct, frozen=True):
    """The workload of an earlier answer. That message's metadata holds it, so that any replica can check again."""

    cluster: str
    namespace: str
    workload: str


class AboutWorkloads(Struct, frozen=True):
    """Those of an earlier answer that had several."""

    workloads: tuple[AboutWorkload, ...]


class AboutMessage(Struct, frozen=True):
    """Someone else's message: an alert, say."""

    text: str
    from_bot: bool = False


Request = (
    Help | History | AboutCause | AboutText | AboutTalk | AboutCluster | AboutWorkload | AboutWorkloads | AboutMessage
)


def first_answered(readings: Sequence[Question], answer: Callable[[Question], T]) -> T:
    """Answers the first reading of a question. If that names nothing, tries the others for one that does."""
    try:
        return answer(readings[0])
    except NoSuchName:
        for reading in readings[1:]:
            try:
                if found := answer(reading):
                    return found
            except NotPending:
                raise
            except Refusal:
                continue
        raise


def peeked(answers: Iterator[T]) -> Iterable[T]:
    """Computes only the first answer. The result is false if there is none, and can be read once."""
    first = next(answers, None)
    return () if first is None else chain([first], answers)


def nothing_pending(namespace: str) -> str:
    return f"Nothing is Pending in namespace {namespace}." if namespace else "Nothing is Pending."
