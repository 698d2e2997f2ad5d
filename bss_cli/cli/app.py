"""The commands. Each imports its numerical code when it runs, so that `--help` answers at once."""

from typing import Annotated

import typer

from bss_cli import __version__
from bss_cli.cli.apply import apply
from bss_cli.cli.evaluate import evaluate
from bss_cli.cli.mix import mix
from bss_cli.cli.reproduce import reproduce
from bss_cli.cli.separate import separate

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"]},
)
for command in (separate, apply, evaluate, mix, reproduce):
    app.command()(command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"bss {__version__}")
        raise typer.Exit


@app.callback()
def bss(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    """Blind source separation of multichannel recordings and sensor tables."""
