"""Recognises a question for a forecast in Slack: `forecast drain node-1`, the way people ask, or a pasted manifest."""

import re
from collections.abc import Callable

from msgspec import Struct

from bot.forecast.manifests.documents import read_documents
from bot.forecast.questions import AboutManifest, AboutNodes, ForecastQuestion, NodeAction, Nodes, Noun
from bot.model.errors import Refusal
from bot.model.words import clipped
from handlers.query.cleaning import from_slack, plain_dashes, typed_words
from handlers.query.forecast_forms import about_nodes, about_scale, kind_named
from handlers.query.parsing import check_size, checked_namespace
from handlers.query.pasted_manifest import has_manifest, has_status, split_manifest

MAX_SENTENCE = 2000
USAGE = (
    "Say what to forecast, such as: forecast drain node-1, upgrade pool general, loss us-east-1a, "
    "scale shop/web to 40, or apply with a manifest in a code block."
)
_OPTIONS = {"l": "selector", "n": "namespace", "ns": "namespace", "context": "cluster"}
_OPTION = re.compile(
    r"(?<!\S)--?(l|selector|to|each|surge|replicas|n|ns|namespace|cluster|context)(?:=|\s+)"
    r"(?:[\"“]([^\"”]*)[\"”]|['‘]([^'’]*)['’]|(\S+ (?:not)?in ?\([^)]*\)|\S+))"
)
_IMPLIED = re.compile(r"(?<!\S)(?:--(?:ignore-daemonsets|delete-emptydir-data|force)(?:=true)?|-f -)(?!\S)")
_GREETING = r"(?:(?:hey|hi|hello|so|ok|please|pls|quick question|question|bot|/pending) )*"
_ASIDE = re.compile(
    r"(?<!\S)(?:right now|now|today|tonight|tomorrow|safely|please|pls|thanks|first|completely|entirely|for maintenance"
    r"|at once|without (?:any )?(?:downtime|problems|issues|impact|risk|breaking anything|hurting anything))(?= |$)"
)
_FINE = "(?:safe|ok|okay|fine|alright|risky|dangerous)"
_WE = "(?:i|we|you|someone)"
_IF = (
    r"(?:what if|what(?: would| will|'d|'ll)? (?:happens?|breaks?) (?:if|when)|(?:will|would) anything break if"
    rf"|(?:is it|would it be|will it be|are we|would we be) {_FINE} if)"
)
_MAY = (
    rf"(?:(?:is it |would it be |will it be |are we |am i )?(?:{_FINE}|good) to|(?:can|could|may|should) (?:i|we)"
    rf"(?: afford to)?|{_IF} {_WE}(?: were to)?|(?:i|we) (?:want|need|plan) to"
    r"|(?:i'm|we're|i am|we are) (?:about|going) to|what about|simulate|forecast)"
)
_VERBS = {
    NodeAction.DRAIN: "drain(?:ed|ing)?|cordon and drain|evacuate|decommission|retire|remove|reboot|take (?:down|out)",
    NodeAction.UPGRADE: "upgrad(?:e|ed|ing)|replac(?:e|ed|ing)|rotat(?:e|ed|ing)|recycl(?:e|ed|ing)|roll",
    NodeAction.LOSS: "lose|lost|losing|loss(?: of)?|kill|terminate",
}
_VERB = f"(?P<verb>{'|'.join(_VERBS.values())})"
_SURVIVE = r"(?:do|would|will|can|could) (?:we|it|the cluster) (?:survive|handle|tolerate|withstand)"
_FAILS = r"(?:goes|go|went) (?:down|away|offline)|die[sd]?|fail(?:s|ed)?|disappears?|(?:is|were) lost|has an outage"
_ABOUT_NODES = [
    re.compile(_GREETING + form)
    for form in (
        rf"(?:{_MAY}|{_SURVIVE}(?: the| a)?) {_VERB}(?: (?P<what>.+))?",
        rf"(?:is|would) {_VERB} (?P<what>.+?) (?:be )?{_FINE}",
        rf"(?:is|are) (?P<what>.+) {_FINE} to {_VERB}",
        rf"(?:can|could) (?P<what>.+) be {_VERB}",
        rf"{_IF} (?P<what>.+) (?:{_FAILS})",
        rf"{_SURVIVE} (?:without |an outage (?:of|in) )?(?P<what>.+?)(?: outage| failure| going down| failing| loss)?",
        # With no frame, only words that cannot be a name and its namespace.
        r"(?:kubectl )?(?P<verb>drain)(?: (?P<what>.+))?",
        r"(?P<verb>upgrade|lose) (?P<what>(?:pool|node ?pool|node ?group|zone|node) .+)",
    )
]
_NUMBER = r"(?P<number>[\d,]+|(?:its |the )?(?:hpa(?:'s)? )?max(?:imum)?)(?: replicas?| pods?)?"
_ROOM_FOR = rf"(?:(?:is there|do we have) (?:enough )?(?:room|capacity|space) for|{_MAY} (?:run|fit))"
_GROW = "(?:fit (?:at|with)|(?:scale|go|grow)(?: up)? to)"
_ABOUT_SCALE = [
    re.compile(_GREETING + form + r"(?P<where>(?: (?:in|on) .+)?)")
    for form in (
        rf"(?:{_MAY} (?:scaled?|scaling)|scale)(?: up| out)? (?P<what>.+?)(?: up| out)? to {_NUMBER}",
        rf"(?:{_MAY}|kubectl) scale (?P<what>.+?)(?: {_NUMBER})?",
        rf"(?:will|would|does|can|could) (?P<what>.+?) (?:still )?{_GROW} {_NUMBER}",
        rf"{_ROOM_FOR} {_NUMBER} of (?P<what>.+?)",
        rf"(?:will|would|do) {_NUMBER} of (?P<what>.+?) fit",
        rf"{_ROOM_FOR} {_NUMBER} (?P<what>\S+) (?:replicas|pods)",
    )
]
_NOUNS = {
    **dict.fromkeys(("pool", "pools", "nodepool", "nodegroup", "group", "agentpool"), Noun.POOL),
    **dict.fromkeys(("zone", "zones", "az"), Noun.ZONE),
    **dict.fromkeys(("node", "nodes", "host", "instance", "machine"), Noun.NODE),
}
_ANY = frozenset({"a", "an", "any", "one", "single", "each", "every", "whole", "entire"})
_FILLER = frozenset({"the", "our", "my", "all", "of", "in", "and", "&", "both", "availability", "whole", "entire"})
_SURGE = re.compile(r" (?:with (?:no surge|(?:a )?surge (?:of )?(\d{1,9}))|without (?:a )?surge|(\d{1,9}) at a time)\b")
_INTO = re.compile(
    r"\b(?:namespace|ns) ([-a-z0-9]+)$"
    r"|\b(?:in|into|(?:this|apply|deploy) to) (?:the )?(?!cluster$)([-a-z0-9]+)(?: namespace)?$"
)
_TO_VERSION = re.compile(r" to (?:kubernetes |k8s |version )?v?1\.\d+\S*| to the (?:new|latest|next) \S+")


class ForecastAsked(Struct, frozen=True):
    question: ForecastQuestion
    cluster: str = ""  # empty: whichever has what it names
    # The whole text, if such words are also said of other things, as in "can I upgrade web?". Should they name no
    # nodes, it is answered as any other question.
    otherwise: str = ""


def parse_forecast(slack_text: str, is_cluster: Callable[[str], bool]) -> ForecastAsked | None:
    """None for any other question."""
    check_size(slack_text)
    if has_manifest(slack_text):
        return _about_manifest(slack_text, is_cluster)
    text = from_slack(slack_text)
    explicit = text[:9].lower().split() == ["forecast"]
    if len(text) > MAX_SENTENCE:
        if explicit:
            raise Refusal(f"That is over {MAX_SENTENCE:,} characters; select the nodes with -l, or name their pool.")
        return None
    sentence, options = _split(text, is_cluster)
    for form in _ABOUT_SCALE:
        if (found := form.fullmatch(sentence)) and (asked := _about_scale(found, options, explicit)):
            return asked
    for form in _ABOUT_NODES:
        if (found := form.fullmatch(sentence)) and (asked := _about_nodes(found, options, explicit, slack_text)):
            return asked
    if explicit and (len(sentence.split()) > 2 or sentence.split()[1:] in (["apply"], ["scale"], ["help"])):
        raise Refusal(USAGE)
    return None  # such as "forecast shop", where forecast may be a workload's name


def _split(text: str, is_cluster: Callable[[str], bool]) -> tuple[str, dict[str, str]]:
    """The words in lower case, and the options. "in prod" is an option if prod is a cluster."""
    text = _IMPLIED.sub("", plain_dashes(text).replace("`", ""))
    options = {_OPTIONS.get(m[1], m[1]): m[2] or m[3] or (m[4] or "").rstrip("?") for m in _OPTION.finditer(text)}
    words = " ".join(typed_words(_OPTION.sub(" ", text))).replace("’", "'")
    sentence = " ".join(_ASIDE.sub("", words).split())
    for found in re.finditer(r"(?:^| )(?:in|on|to) (?:the )?(?:cluster )?(\S+)(?: cluster)?", sentence):
        if is_cluster(found[1]):
            options.setdefault("cluster", found[1])
            return sentence.replace(found[0], "", 1), options
    return sentence, options


def _about_manifest(slack_text: str, is_cluster: Callable[[str], bool]) -> ForecastAsked | None:
    around, manifest = split_manifest(slack_text)
    sentence, options = _split(from_slack(around)[:MAX_SENTENCE], is_cluster)
    asks = {"forecast", "apply", "applying", "safe", "fit"}.intersection(sentence.split())
    if not asks and (has_status(slack_text) or {"why", "pending", "stuck"}.intersection(sentence.split())):
        return None
    said = _INTO.search(sentence)
    namespace = options.get("namespace") or (said[1] or said[2] if said else "")
    question = AboutManifest(read_documents([("the message", manifest)]), checked_namespace(namespace))
    return ForecastAsked(question, options.get("cluster", ""))


def _about_scale(found: re.Match[str], options: dict[str, str], explicit: bool) -> ForecastAsked | None:
    what, _, namespace = f"{found['what']}{found['where']}".partition(" in ")
    words = [word for word in what.split() if word not in ("the", "our", "my")]
    places = [word for word in namespace.split() if word not in ("the", "namespace", "ns")]
    number = "max" if "max" in (found["number"] or "") else found["number"] or options.get("replicas", "")
    if len(words) == 2 and not kind_named(words[0]):  # "web deployment", or "web shop"
        words.reverse()
    if not explicit and (not number or not 0 < len(words) <= 2 or len(places) > 1):
        return None
    question = about_scale(_checked(words), number, options.get("namespace") or " ".join(places))
    return ForecastAsked(question, options.get("cluster", ""))


def _about_nodes(found: re.Match[str], options: dict[str, str], explicit: bool, text: str) -> ForecastAsked | None:
    verb, what = found.groupdict().get("verb") or "lose", f" {found['what'] or ''}"
    action = next(action for action, verbs in _VERBS.items() if re.fullmatch(verbs, verb))
    surge, to = options.get("surge", "1"), options.get("to")
    if action is NodeAction.UPGRADE:
        if said := _SURGE.search(what):
            surge, what = said[1] or said[2] or "0", what.replace(said[0], "")
        what = _TO_VERSION.sub("", what)
        if said := re.search(r" (?:to|with) (?:the )?(?:(?:node ?)?(?:pool|group) )?(\S+)(?: pool)?$", what):
            to, what = said[1], what[: said.start()]
    elif "surge" in options or to:
        raise Refusal("--surge and --to are for an upgrade.")
    words = what.replace(",", " ").split()
    nouns = [_NOUNS[word] for word in words if word in _NOUNS]
    noun = next((each for each in nouns if each is not Noun.NODE), nouns[0] if nouns else None)
    rest = [word for word in words if word not in _NOUNS and word not in _FILLER]
    selector, each, cluster = options.get("selector"), options.get("each", ""), options.get("cluster", "")
    if noun and rest and _ANY.issuperset(rest) and words[-1] in _NOUNS:  # "any one zone", and not "zone a"
        rest, each, noun = [], noun, None
    elif len(rest) == 1 and "=" in rest[0] and selector is None:
        rest, selector = [], rest[0]
    elif action is NodeAction.UPGRADE and (rest == ["cluster"] or (not rest and "all" in words)):
        return ForecastAsked(AboutNodes(action, Nodes(), _surge(surge)), cluster)
    elif noun is Noun.NODE and "nodes" in words:  # "the nodes in general"
        noun = None
    framed_drain = verb.startswith("drain") and not re.match(r"(?:kubectl )?drain", found[0])
    sure = explicit or selector is not None or bool(each or (rest and (nouns or framed_drain)))
    is_talk = len(rest) > 1 + words.count("and") and not all(map(_is_name_like, rest))
    if not explicit and (is_talk or not (rest or sure)):
        return None
    question = about_nodes(action, _checked(rest), selector, noun=noun, surge=_surge(surge), to=to, each=each)
    return ForecastAsked(question, cluster, "" if sure else text)


def _is_name_like(word: str) -> bool:
    return not word.replace("'", "").isalpha()


def _surge(text: str) -> int:
    if not re.fullmatch("[0-9]{1,9}", text):
        raise Refusal("--surge takes a whole number of nodes.")
    return int(text)


def _checked(words: list[str]) -> list[str]:
    if option := next((word for word in words if word.startswith("-")), None):
        raise Refusal(f"A forecast has no option {clipped(option, 40)}, or it lacks its value.")
    return words
