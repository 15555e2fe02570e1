"""Finds namespaces in the messages that a card quotes. Those are other programs' words, and carry no references."""

import re
from collections.abc import Callable

_NAMESPACE = "([a-z0-9](?:[-a-z0-9]{0,61}[a-z0-9])?)"
_NAME = "[a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?"
_QUOTE = r"""\\{0,3}["'`]"""
_KINDS = """pod|secret|service|service\\s?account|config\\s?map|claim|pvc|persistentvolumeclaim|deployment|daemonset
    |statefulset|replicaset|job|workload|preempted\\sby"""
# Each form has two groups: all that is hidden, and the namespace in it.
_FORMS = re.compile(
    rf"""(?<![\w.-]) (?:
        ( (?:[-a-z0-9]{{1,63}}\.){{1,2}}? {_NAMESPACE} \.svc\b (?:\.cluster\.local)? )
      | system:serviceaccounts?: ( {_NAMESPACE} (?::{_NAME})? )
      | (?:namespaces|ns)/ ( {_NAMESPACE} (?:/[a-z]+/{_NAME})? )
      | (?i:(?:k8s_pod_)?namespace) (?: (?:{_QUOTE})?[:=]\s?{_QUOTE} | \s{_QUOTE} | = ) ( {_NAMESPACE} )
      | (?:in|from)\snamespace\s ( {_NAMESPACE} )
      | (?:in|from)\s(?:the\s)? (?=\w+-) ( {_NAMESPACE} ) (?=\snamespace\b)
      | (?i:{_KINDS}) (?:s|\(s\))? (?::?\s|=) (?:{_QUOTE}|\[)? (?!affinity/) ( {_NAMESPACE} / {_NAME} )
    ) (?![\w-])""",
    re.VERBOSE,
)


def hide_names(text: str, may_see: Callable[[str], bool], instead: str) -> str:
    """Replaces each Service address, account, API path and named object whose namespace may not be seen."""

    def shown(found: re.Match[str]) -> str:
        hidden = found.lastindex or 0  # the outer group closes last
        return found[0] if may_see(found[hidden + 1]) else text[found.start() : found.start(hidden)] + instead

    return _FORMS.sub(shown, text)
