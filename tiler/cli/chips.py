"""`tiler chips`: the bundled chips, or all that is known about one."""

from typing import Annotated

import typer


def chips(
    chip: Annotated[
        str | None,
        typer.Argument(
            metavar="[CHIP]",
            help="A chip's name, a profile, or a CANN platform_config .ini file.",
            show_default=False,
        ),
    ] = None,
    json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """List the chips, or show one chip's constants and where each comes from.

    Example: tiler chips 910b3
    """
    from json import dumps

    from tiler.readers.profile import bundled_chips, load_chip
    from tiler.report.chips import chip_details, chip_json, chip_table

    if chip is None:
        every = bundled_chips()
        print(dumps([chip_json(each) for each in every], indent=2) if json else chip_table(every))
    else:
        one = load_chip(chip)
        print(dumps(chip_json(one), indent=2) if json else chip_details(one))
