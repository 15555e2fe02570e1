"""The subcommands of `pendingbot forecast`, and their options. Each imports what it needs when it runs."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from bot.model.errors import Refusal
from bot.render.text import line
from handlers.cli.options import ContextOption, DumpsOption, KubeconfigOption, Output, OutputOption
from handlers.cli.source import Source

if TYPE_CHECKING:
    from bot.forecast.questions import ForecastQuestion

app = typer.Typer(
    no_args_is_help=True,
    help="Say what an operation would do, without doing it. Exits 0 if safe, 3 if unsafe, 4 if risky or unknown.",
)
NodesArgument = Annotated[
    list[str] | None, typer.Argument(metavar="NODE...", help="Nodes, or the name of a pool or a zone.")
]
SelectorOption = Annotated[
    str | None, typer.Option("--selector", "-l", metavar="SELECTOR", help="The nodes, by label.")
]
EachOption = Annotated[str, typer.Option("--each", metavar="LABEL", help="One forecast for each value of this label.")]
# So that the words of a real drain can be reused as they are.
ImpliedFlags = Annotated[bool, typer.Option("--ignore-daemonsets", "--delete-emptydir-data", "--force", hidden=True)]


@app.command()
def drain(
    names: NodesArgument = None,
    selector: SelectorOption = None,
    each: EachOption = "",
    context: ContextOption = "",
    kubeconfig: KubeconfigOption = "",
    dumps: DumpsOption = None,
    output: OutputOption = Output.TEXT,
    implied: ImpliedFlags = False,
) -> None:
    """Cordon the nodes and evict their pods, as `kubectl drain` does."""
    from handlers.query.forecast_forms import about_nodes

    with _usage():
        question = about_nodes("drain", names or [], selector, each=each)
    _answer(question, Source(context, kubeconfig, dumps or ()), output)


@app.command()
def upgrade(
    names: NodesArgument = None,
    selector: SelectorOption = None,
    surge: Annotated[int, typer.Option("--surge", metavar="N", help="New nodes that join before old ones go.")] = 1,
    to: Annotated[str | None, typer.Option("--to", metavar="SELECTOR", help="Move to nodes like these.")] = None,
    each: EachOption = "",
    context: ContextOption = "",
    kubeconfig: KubeconfigOption = "",
    dumps: DumpsOption = None,
    output: OutputOption = Output.TEXT,
) -> None:
    """Replace the nodes, a few at a time."""
    from handlers.query.forecast_forms import about_nodes

    with _usage():
        question = about_nodes("upgrade", names or [], selector, surge=surge, to=to, each=each)
    _answer(question, Source(context, kubeconfig, dumps or ()), output)


@app.command()
def loss(
    names: NodesArgument = None,
    selector: SelectorOption = None,
    each: EachOption = "",
    context: ContextOption = "",
    kubeconfig: KubeconfigOption = "",
    dumps: DumpsOption = None,
    output: OutputOption = Output.TEXT,
) -> None:
    """Let the nodes stop answering, as in the outage of a zone."""
    from handlers.query.forecast_forms import about_nodes

    with _usage():
        question = about_nodes("loss", names or [], selector, each=each)
    _answer(question, Source(context, kubeconfig, dumps or ()), output)


@app.command()
def apply(
    files: Annotated[list[str], typer.Option("--filename", "-f", metavar="FILE", help="A file, a folder or -.")],
    recursive: Annotated[bool, typer.Option("--recursive", "-R", help="Read the folders within a folder.")] = False,
    namespace: Annotated[str, typer.Option("--namespace", "-n", metavar="NAME", help="For objects with none.")] = "",
    context: ContextOption = "",
    kubeconfig: KubeconfigOption = "",
    dumps: DumpsOption = None,
    output: OutputOption = Output.TEXT,
) -> None:
    """Apply manifests, as `kubectl apply` does, and roll them out."""
    from bot.cluster.manifest_files import manifest_texts
    from bot.forecast.manifests.documents import read_documents
    from bot.forecast.questions import AboutManifest
    from handlers.query.parsing import checked_namespace

    with _usage():
        if [*files, *(dumps or ())].count("-") > 1:
            raise Refusal("Standard input can be read only once.")
        checked_namespace(namespace)
    _answer(
        AboutManifest(read_documents(manifest_texts(files, recursive)), namespace),
        Source(context, kubeconfig, dumps or ()),
        output,
    )


@app.command()
def scale(
    words: Annotated[list[str], typer.Argument(metavar="KIND/NAME", help="A Deployment, StatefulSet or ReplicaSet.")],
    replicas: Annotated[
        str, typer.Option("--replicas", metavar="N", help="A number, or max for its HPA's maximum.")
    ] = "",
    namespace: Annotated[str, typer.Option("--namespace", "-n", metavar="NAME", help="The workload's.")] = "",
    context: ContextOption = "",
    kubeconfig: KubeconfigOption = "",
    dumps: DumpsOption = None,
    output: OutputOption = Output.TEXT,
) -> None:
    """Set a workload's replicas, as `kubectl scale` does. hpa/NAME stands for its workload at its maximum."""
    from handlers.query.forecast_forms import about_scale

    with _usage():
        question = about_scale(words, replicas, namespace)
    _answer(question, Source(context, kubeconfig, dumps or ()), output)


@contextmanager
def _usage() -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        typer.echo(line(str(refusal)), err=True)
        raise typer.Exit(2) from None


def _answer(question: "ForecastQuestion", source: Source, output: Output) -> None:
    from handlers.cli.forecast_command import answer

    raise typer.Exit(answer(question, source, as_json=output is Output.JSON))
