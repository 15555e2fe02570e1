"""The parts of a question for a forecast, checked alike for the terminal and for Slack."""

import re
from collections.abc import Sequence

from bot.explain.common_words import KINDS
from bot.forecast.questions import MAX_SURGE, AboutNodes, AboutScale, NodeAction, Nodes, Noun
from bot.forecast.selector_syntax import parse_selector
from bot.model.errors import Refusal
from bot.model.kinds import Kind
from bot.model.words import clipped
from handlers.query.parsing import checked_namespace

_KINDS = KINDS | dict.fromkeys(("hpa", "horizontalpodautoscaler", "horizontalpodautoscalers"), Kind.HPA)


def about_nodes(
    action: str,
    names: Sequence[str],
    selector: str | None,
    *,
    noun: Noun | None = None,
    surge: int = 1,
    to: str | None = None,
    each: str = "",
) -> AboutNodes:
    if names and selector is not None:
        raise Refusal("Give the nodes by name or by -l, not both.")
    if not (any(names) or selector is not None or each):
        raise Refusal("Name the nodes, or select them, as in -l pool=general.")
    if not 0 <= surge <= MAX_SURGE:
        raise Refusal(f"The surge must be from 0 to {MAX_SURGE:,}.")
    nodes = Nodes(tuple(names), noun, None if selector is None else parse_selector(selector))
    return AboutNodes(NodeAction(action), nodes, surge, None if to is None else _destination(to), each)


def _destination(text: str) -> Nodes:
    return Nodes((text,)) if re.fullmatch(r"[-.\w]+", text) else Nodes(selector=parse_selector(text))


def about_scale(words: Sequence[str], replicas: str, namespace: str) -> AboutScale:
    """`words` are NAME, KIND/NAME or KIND NAME. NAMESPACE/ may come before either NAME or KIND/NAME."""
    *before, name = "/".join(words).lower().split("/")
    kind = kind_named(before[-1]) if before else ""
    before = before[:-1] if kind else before
    if not name or len(before) > 1 or (before and namespace not in ("", before[0])):
        raise Refusal(f"I cannot tell which workload “{clipped(' '.join(words), 80)}” is; write it as deployment/web.")
    number = replicas.replace(",", "")
    if not (re.fullmatch("[0-9]{1,10}", number) or replicas == "max" or (kind == Kind.HPA and not replicas)):
        raise Refusal("Give --replicas=N with a whole number, or --replicas=max for the maximum of its HPA.")
    namespace = checked_namespace(before[0] if before else namespace)
    return AboutScale(name, int(number) if number.isdecimal() else None, kind, namespace)


def kind_named(word: str) -> str:
    return _KINDS.get(re.sub(r"\.(apps|batch|autoscaling)$", "", word), "")
