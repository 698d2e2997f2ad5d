"""Flags that several commands share.

A flag that was not given is None, and numbers stay text, so that the one validation in
`files.config` treats a flag and a config key alike.
"""

from pathlib import Path
from typing import Annotated, Any

import typer

READING, FITTING, TUNING, OUTPUT, BATCHES = "Reading", "Fitting", "Tuning", "Output", "Batches"


def flag(panel: str, help: str, *names: str, metavar: str = " ") -> Any:
    return typer.Option(
        *names, help=help, metavar=metavar, rich_help_panel=panel, show_default=False, case_sensitive=False
    )


Inputs = Annotated[
    list[Path],
    typer.Argument(
        metavar="INPUT", help="Audio, tables, EDF or .npy files, or folders of them.", readable=False
    ),
]
Channels = Annotated[
    list[str] | None,
    flag(READING, "Names or numbers (from 1) of the channels to use, such as 1,2,4.", metavar="LIST"),
]
Join = Annotated[
    bool | None, flag(READING, "Take the inputs as the channels of one recording.", "--join/--no-join")
]
Rate = Annotated[
    str | None, flag(READING, "Sample rate of a table. Default: from its time column.", metavar="HZ")
]
Seed = Annotated[str | None, flag(FITTING, "Seed of the random choices. Default: 0.", metavar="N")]
Force = Annotated[
    bool | None, flag(OUTPUT, "Replace an output folder, whatever it holds.", "--force/--no-force")
]
Json = Annotated[
    bool | None, flag(OUTPUT, "Print JSON lines for scripts in place of tables.", "--json/--no-json")
]
Quiet = Annotated[bool | None, flag(OUTPUT, "Print no summary and no progress.", "--quiet/--no-quiet")]
Jobs = Annotated[str | None, flag(BATCHES, "Processes to work in. Default: one for each core.", metavar="N")]
Scheduler = Annotated[
    str | None, flag(BATCHES, "Run on this Dask cluster, which shares your files.", metavar="ADDRESS")
]
SkipExisting = Annotated[
    bool | None, flag(BATCHES, "Keep results whose input and settings match.", "--skip-existing/--redo")
]


def given(arguments: dict[str, Any], *but: str) -> dict[str, Any]:
    """A command's arguments as config values. Repeated lists such as `--channels` are joined."""
    flags = {name: value for name, value in arguments.items() if name not in but and value not in (None, [])}
    return flags | {name: ",".join(flags[name]) for name in ("channels", "remove") if name in flags}
