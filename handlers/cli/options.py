"""The options that several commands share."""

from enum import StrEnum
from typing import Annotated

import typer


class Output(StrEnum):
    TEXT = "text"
    JSON = "json"


ContextOption = Annotated[
    str, typer.Option("--context", "--cluster", metavar="NAME", help="A context of the kubeconfig.")
]
KubeconfigOption = Annotated[
    str, typer.Option("--kubeconfig", metavar="FILE", help="The kubeconfig, in place of KUBECONFIG or ~/.kube/config.")
]
DumpsOption = Annotated[
    list[str] | None,
    typer.Option("--from", metavar="DUMP", help="Read a dump or a snapshot: a file, a folder or -. Repeatable."),
]
OutputOption = Annotated[Output, typer.Option("--output", "-o", case_sensitive=False)]
