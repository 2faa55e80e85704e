"""`tiler calibrate`: a chip profile, fitted to your measurements."""

import json
from dataclasses import asdict
from typing import Annotated

import typer

from tiler.cli.progress import showing_progress
from tiler.cli.validate import Files
from tiler.emit.guard import Outputs
from tiler.inputs.chip_profile import load_chip
from tiler.report.text import show


def calibrate(
    files: Files,
    chip_name: Annotated[
        str, typer.Option("--chip", metavar="CHIP", help="The profile to start from.")
    ],
    output: Annotated[
        str | None, typer.Option("--output", "-o", metavar="FILE", help="Save the new profile.")
    ] = None,
    keys: Annotated[
        list[str] | None,
        typer.Option("--fit", metavar="KEY", help="Consider just this constant. May be repeated."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Fit a chip's bandwidths, clock and fixed costs to measured times.

    Example: tiler calibrate times.csv --chip 910b -o lab.yaml
    """
    from tiler.measure import calibrate as fitting
    from tiler.measure.measurements import read_measurements
    from tiler.report.accuracy import calibration_screen

    chip = load_chip(chip_name)
    rows = read_measurements(files, chip)
    saved = Outputs().claim("-o", output)
    with showing_progress():
        result = fitting.calibrate(rows, chip, keys or ())
    if saved:
        saved.write(fitting.profile_yaml(result, chip, files, saved.file))
    if as_json:
        print(json.dumps(asdict(result), indent=2))
    else:
        show(calibration_screen(result, output))
