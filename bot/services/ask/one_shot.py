"""Answers one question by reading the cluster directly, with no cache."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from msgspec import structs

from bot.cluster.api import Api
from bot.cluster.errors import Forbidden
from bot.cluster.lister import MAX_RETRY_SECONDS, ProgressCallback
from bot.explain.diagnose import explain_lazily
from bot.model.diagnosis import Diagnosis, Question
from bot.model.errors import NoSuchName
from bot.model.kinds import Kind, Ref
from bot.services.ask.caveats import with_caveats
from bot.services.ask.reader import lister_for
from bot.services.ask.requests import AboutCluster, first_answered, peeked

MAY_LAG = (
    "Some lists came from the API server's watch cache, which could not be proved current. "
    "`pendingbot snapshot` takes longer, and reads only what is."
)


def explain_now(api: Api, question: Question, progress: ProgressCallback | None) -> Iterator[Diagnosis]:
    """Dated by the API server's clock at the end of the read, so that no age is negative."""
    api.version(api.retrying(MAX_RETRY_SECONDS))  # its response sets the clock, by which the reader judges too
    lister = lister_for(api, api.site(), question, api.now(), progress)
    found = explain_lazily(structs.replace(lister.snapshot, now=api.now()), question)
    return (with_caveats(each, [MAY_LAG]) for each in found) if lister.may_lag else found


def ask_once(
    api: Api, request: AboutCluster, progress: ProgressCallback | None
) -> tuple[Iterable[Diagnosis], Question]:
    """Returns the diagnoses, lazily, and the question with any namespace that the kubeconfig supplied."""

    def answer(question: Question) -> Iterable[Diagnosis]:
        found = peeked(explain_now(api, question, progress))
        if not found and question.namespace:
            with suppress(Forbidden):  # "nothing is Pending" would mislead if the namespace is a typo
                if api.get(Ref(Kind.NAMESPACE, "", question.namespace)) is None:
                    raise NoSuchName(f"There is no namespace {question.namespace}.")
        return found

    question = request.readings[0]
    if question.namespace or request.everywhere:
        return first_answered(request.readings, answer), question

    # As with kubectl, the context's namespace comes first. `default` is seldom chosen on purpose, so it is only a
    # fallback.
    in_context = structs.replace(question, namespace=api.namespace)
    if api.namespace != "default":
        try:
            return answer(in_context), in_context
        except NoSuchName as missing:
            try:
                return first_answered(request.readings, answer), question
            except Forbidden:
                raise missing from None
    try:
        return first_answered(request.readings, answer), question
    except Forbidden:
        return answer(in_context), in_context
