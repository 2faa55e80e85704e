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
    every: Annotated[
        bool, typer.Option("--all", help="List every part, not only the main chips.")
    ] = False,
    json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """List the chips, or show one chip's constants and where each comes from.

    Example: tiler chips 910b3
    """
    from json import dumps

    from tiler.inputs.chip_profile import bundled_chips, bundled_parts, load_chip
    from tiler.report.chips import chip_details, chip_json, chip_table

    if chip is None:
        listed, others = bundled_chips(), bundled_parts()
        if every:
            listed, others = sorted(listed + others, key=lambda each: each.name), []
        if json:
            print(dumps([chip_json(each) for each in listed], indent=2))
        else:
            print(chip_table(listed, others))
    else:
        one = load_chip(chip)
        print(dumps(chip_json(one), indent=2) if json else chip_details(one))
