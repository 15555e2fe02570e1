"""Parses what people type after /pending, a mention or `pendingbot explain`."""

import re
from contextlib import suppress
from difflib import get_close_matches

from bot.explain.common_words import CHATTER, KINDS
from bot.model.cause import Cause
from bot.model.diagnosis import Question
from bot.model.errors import Refusal
from bot.model.words import clipped, listed
from bot.services.ask.periods import is_period
from bot.services.ask.requests import AboutCause, AboutCluster, AboutTalk, AboutText, Help, History, Request
from bot.signals.paste.reading import looks_pasted, read_paste
from handlers.query.cleaning import from_slack, strip_punctuation, typed_words

MAX_TYPED = 100_000  # Slack cuts a message at 40,000 characters, before it escapes them
MAX_WORDS = 16
_NAME = re.compile(r"[a-z0-9][a-z0-9.-]{0,252}")
_NAMESPACE = re.compile(r"[a-z0-9][a-z0-9-]{0,62}")
_OPTIONS = {"n": "namespace", "ns": "namespace", "namespace": "namespace", "cluster": "cluster", "context": "cluster"}
_FILLER = re.compile(
    r"why|what|what['’]?s|is|are|the|my|our|in|namespace|still|stuck|pending|please|pls|hey|hi|thanks|check|again"
    r"|can|could|you|tell|me|not|isn['’]?t|won['’]?t|start|starting|running|scheduled|scheduling|pods|it|of|for|now"
    r"|explain|kubectl|get|describe|/pending"
)
_USAGE = "Give a name and a namespace, such as: web shop."


class _NotAForm(Refusal):
    """The words fit none of the short forms."""


def check_size(text: str) -> None:
    if len(text) > MAX_TYPED:
        raise Refusal(f"That is {len(text):,} characters, and the limit is {MAX_TYPED:,}.")


def parse(slack_text: str) -> Request:
    check_size(slack_text)
    text = from_slack(slack_text)
    if looks_pasted(text):
        with suppress(Refusal):
            read_paste(text)
            return AboutText(text)
    words = typed_words(text)
    match words:
        case ["history", *rest] if is_period(period := " ".join(rest)):
            return History(period=period)
        case ["history", "last" | "this", _]:
            return History()
        case ["history", *names] if len(names) <= 2 and not any(name.startswith("-") for name in names):
            return _history(names)
    try:
        request = parse_words(text)
    except _NotAForm:
        return AboutTalk(text)
    except Refusal:
        if _is_talk(words):
            return AboutTalk(text)
        raise
    has_names = isinstance(request, AboutCluster) and request != AboutCluster()
    return AboutTalk(text) if has_names and _is_talk(words) else request


def parse_reply(slack_text: str) -> Request:
    """For a mention in a thread, where "?" or "+1" asks about that thread."""
    check_size(slack_text)
    with suppress(Refusal):
        if typed_words(from_slack(slack_text)):
            return parse(slack_text)
    return AboutTalk(from_slack(slack_text))


def _is_talk(words: list[str]) -> bool:
    """Whether it is a sentence. A short form has no common word but a kind at its start, or a name beside an option."""
    try:
        names, options = _split_options(words)
    except Refusal:
        return False
    if names[:1] in (["cause"], ["kubectl"]) or (options and len(names) <= 2):
        return False
    return any(name.replace("’", "'") in CHATTER or (at > 0 and name in KINDS) for at, name in enumerate(names))


def _history(names: list[str]) -> History:
    names = [name for name in names if len(names) == 1 or name not in ("of", "for")]
    names = [name for name in names if name not in ("please", "pls")]
    question = _readings(names, "")[0]
    _check(question)
    return History("/".join(filter(None, (question.namespace, question.name))))


def parse_words(text: str) -> Help | AboutCause | AboutCluster:
    words = typed_words(text)
    if len(words) > MAX_WORDS:
        raise _NotAForm(f"That is too many words. {_USAGE}")
    match words:
        case ["help" | "-h" | "--help" | "-help" | "usage"] | ["cause" | "causes"]:
            return Help()
        case ["again" | "recheck" | "re-check"]:
            return AboutCluster()
        case [] if "?" in text:
            return Help()
        case ["cause", *name] if not any(word.startswith("-") for word in name):
            return AboutCause(_cause("-".join(name).replace("_", "-")))
    return about_cluster(words)


def about_cluster(words: list[str]) -> AboutCluster:
    names, options = _split_options(words)
    namespace = options.get("namespace", "")
    if namespace and "all" in options:
        raise Refusal("Give either -n or -A, not both.")
    readings = _readings(_without_filler(names), namespace)
    _check(readings[0])
    usable = tuple(reading for reading in readings if _valid(reading))
    return AboutCluster(usable, options.get("cluster", ""), everywhere="all" in options)


def _cause(name: str) -> Cause:
    try:
        return Cause(name)
    except ValueError:
        near = [cause for cause in Cause if name in cause] or get_close_matches(name, list(Cause))
        hint = f"Did you mean {listed(near, joiner='or')}?" if near else "Help lists them all."
        raise Refusal(f"There is no cause named {clipped(name, 60)}. {hint}") from None


def _split_options(words: list[str]) -> tuple[list[str], dict[str, str]]:
    names: list[str] = []
    options: dict[str, str] = {}
    rest = iter(words)
    for word in rest:
        key, equals, value = word.lstrip("-").partition("=")
        if not word.startswith("-") and not (equals and key in (*_OPTIONS, "pod")):
            names.append(word)
        elif key == "pod" and value:
            names.append(strip_punctuation(value))
        elif key in ("a", "all", "all-namespaces"):
            options["all"] = ""
        elif key in _OPTIONS:
            value = strip_punctuation(value) or next(rest, "")
            if not value or value.startswith("-"):
                raise Refusal(f"{word} needs the name of a {_OPTIONS[key]} after it.")
            if options.setdefault(_OPTIONS[key], value) != value:
                raise Refusal(f"Give one {_OPTIONS[key]}, not two.")
        elif word.startswith("-n") and not equals:
            options["namespace"] = word[2:]
        elif key:
            raise Refusal(f"There is no option {clipped(word, 40)}; the options are -n, -A and --cluster.")
    return names, options


def _without_filler(names: list[str]) -> list[str]:
    """Drops filler, as in "why is web pending in shop". One or two words are kept: they may be real names."""
    kept = [name for name in names if not _FILLER.fullmatch(name)]
    return kept if len(names) > 2 or (len(names) == 2 and not kept) else names


def _kind(word: str) -> str | None:
    return KINDS.get(word.removesuffix(".apps").removesuffix(".batch"))


def _readings(names: list[str], given: str) -> tuple[Question, ...]:
    """Each way to read the words, likeliest first. Only the cluster can tell if `job` is a kind, name or namespace."""

    def within(namespace: str) -> str:
        if given and given != namespace:
            raise Refusal(f"That names two namespaces, {clipped(namespace, 63)} and {clipped(given, 63)}.")
        return namespace

    match [tuple(strip_punctuation(piece) for piece in name.strip("/").split("/")) for name in names]:
        case [] | [("pods",)]:
            return (Question("", given),)
        case [(name,)]:
            return (Question(name, given),) if given else (Question(name), Question("", name))
        case [(first,), (name,)] | [(first, name)] if given and _kind(first) and given not in (first, name):
            return (Question(name, given, _kind(first)),)
        case [(first, name)] if _kind(first):
            return Question(name, given, _kind(first)), Question(name, given or first)
        case [(namespace, name)]:
            return (Question(name, within(namespace)),)
        case [(first,), (second,)]:
            swapped = Question(second, "", _kind(first)) if _kind(first) else Question(second, first)
            return (Question(first, within(second)),) if given else (Question(first, second), swapped)
        case (
            [(kind,), (name,), (namespace,)]
            | [(kind, name), (namespace,)]
            | [(kind,), (namespace, name)]
            | [(namespace, kind, name)]
        ) if _kind(kind):
            return (Question(name, within(namespace), _kind(kind)),)
        case [(namespace, name), (again,)] if namespace == again:
            return (Question(name, within(namespace)),)
    raise _NotAForm(f"I cannot tell which pod is meant by “{clipped(' '.join(names), 80)}”. {_USAGE}")


def _valid(question: Question) -> bool:
    return bool(_NAME.fullmatch(question.name or "any") and _NAMESPACE.fullmatch(question.namespace or "any"))


def _check(question: Question) -> None:
    if question.name and not _NAME.fullmatch(question.name):
        raise Refusal(f"“{clipped(question.name, 80)}” is no Kubernetes name: those have letters, digits, - and dots.")
    checked_namespace(question.namespace)


def checked_namespace(name: str) -> str:
    if name and not _NAMESPACE.fullmatch(name):
        raise Refusal(f"“{clipped(name, 80)}” is no name of a namespace: those have letters, digits and -.")
    return name
