"""The command line. Each command imports what it needs, so that `explain --text` starts at once."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from bot.config import ConfigError
from bot.model.errors import Refusal
from bot.render.text import line
from handlers.cli import forecast_options
from handlers.cli.options import ContextOption, DumpsOption, KubeconfigOption, Output, OutputOption
from handlers.cli.source import Source
from handlers.query.cleaning import shell_option

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.add_typer(forecast_options.app, name="forecast")
ConfigFile = Annotated[Path | None, typer.Option("--config", metavar="FILE", help="The YAML config.")]
NamespaceOption = Annotated[str, typer.Option("--namespace", "-n", metavar="NAME", help="Look only in this namespace.")]


def _version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"pendingbot {version('pendingbot')}")
        raise typer.Exit


@app.callback()
def pendingbot(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Say why a Kubernetes pod is Pending, and what a drain, an upgrade or a deploy would do."""


@app.command()
def explain(
    invocation: typer.Context,
    words: Annotated[
        list[str] | None,
        typer.Argument(metavar="NAME [NAMESPACE]", help="A pod, a workload, or the start of its name."),
    ] = None,
    namespace: NamespaceOption = "",
    everywhere: Annotated[bool, typer.Option("--all-namespaces", "-A", help="Look in every namespace.")] = False,
    context: ContextOption = "",
    kubeconfig: KubeconfigOption = "",
    dumps: DumpsOption = None,
    text: Annotated[
        str | None, typer.Option("--text", metavar="FILE", help="Read pasted output from a file or -, with no cluster.")
    ] = None,
    output: OutputOption = Output.TEXT,
) -> None:
    """Explain a Pending pod or, with no name, all of them. `explain cause NAME` shows a cause's runbook."""
    from bot.services.ask.requests import Help
    from handlers.cli import explain_command
    from handlers.query.parsing import parse_words

    if text is not None:
        if words or namespace or everywhere or context or kubeconfig or dumps:
            raise typer.BadParameter("--text reads a file or -, and takes no name, namespace, cluster or dump.")
        explain_command.from_text(text, as_json=output is Output.JSON)
        return
    options = [*(["-n", namespace] if namespace else []), *(["-A"] if everywhere else [])]
    try:
        request = parse_words(" ".join([*(words or ()), *options]))
    except Refusal as refusal:
        raise typer.BadParameter(line(str(refusal))) from None
    if isinstance(request, Help):
        typer.echo(invocation.get_help())
    else:
        explain_command.from_request(request, Source(context, kubeconfig, dumps or ()), as_json=output is Output.JSON)


@app.command()
def run(
    config: ConfigFile = None,
    kubeconfig: KubeconfigOption = "",
    no_slack: Annotated[bool, typer.Option("--no-slack", help="Send alerts to the log.")] = False,
) -> None:
    """Run the Slack bot and the watchdog."""
    from handlers.app import serve

    serve(config, kubeconfig, with_slack=not no_slack)


@app.command()
def demo() -> None:
    """Play through a stalled upgrade, with no cluster and no Slack."""
    from handlers.cli.demo import demo as play

    raise typer.Exit(play())


@app.command()
def doctor(config: ConfigFile = None, kubeconfig: KubeconfigOption = "") -> None:
    """Check the config, each cluster, each permission and Slack, and say how to fix what fails."""
    from handlers.cli.doctor import doctor as check

    raise typer.Exit(check(config, kubeconfig))


@app.command()
def snapshot(
    file: Annotated[str, typer.Argument(metavar="FILE", help="Where to write; - is standard output.")] = "-",
    context: ContextOption = "",
    kubeconfig: KubeconfigOption = "",
) -> None:
    """Save what diagnoses and forecasts read, with no env values or commands, for `--from` or a bug report."""
    from handlers.cli.snapshot_command import save

    save(file, Source(context, kubeconfig))


def main() -> None:
    run_app(app, "pendingbot")


def run_app(commands: typer.Typer, name: str) -> None:
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        try:
            commands([shell_option(argument) for argument in sys.argv[1:]], prog_name=name)
        finally:
            sys.stdout.flush()
    except (Refusal, ConfigError) as refusal:
        sys.exit(line(str(refusal)))
    except KeyboardInterrupt:
        sys.exit(130)
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python would try to flush again at exit
        sys.exit(1 if isinstance(error, BrokenPipeError) else line(f"pendingbot failed: {error}."))
    except Exception as error:
        if os.environ.get("PENDINGBOT_DEBUG"):
            raise
        sys.exit(line(f"pendingbot has a bug ({error!r}); PENDINGBOT_DEBUG=1 shows where."))
