"""`tiler validate`: predictions against times measured on devices."""

import json
from typing import Annotated, Any

import typer

from tiler.cli.progress import showing_progress
from tiler.emit.guard import Outputs
from tiler.inputs.chip_profile import load_chip
from tiler.ir.chip import Chip
from tiler.ir.errors import InputError
from tiler.report.text import show

Files = Annotated[
    list[str],
    typer.Argument(
        metavar="CSV...", help="Measurements, or msprof's op_summary or kernel_details."
    ),
]


def validate(
    files: Files,
    chip_name: Annotated[
        str | None,
        typer.Option(
            "--chip",
            metavar="CHIP",
            help="For rows that name none. A profile also stands in for its base.",
        ),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    output: Annotated[
        str | None,
        typer.Option("--output", "-o", metavar="CSV", help="Write every row with its prediction."),
    ] = None,
) -> None:
    """Compare predictions with measured times, or find what to tune first in a profile.

    Example: tiler validate times.csv -o predictions.csv
    """
    from tiler.measure.profiler import is_capture

    chip = None if chip_name is None else load_chip(chip_name)
    if output is None and all(map(is_capture, files)):
        _survey(files, chip, as_json)
    else:
        _score(files, chip, as_json, output)


def _survey(files: list[str], chip: Chip | None, as_json: bool) -> None:
    from tiler.measure.capture import survey
    from tiler.report.capture import capture_json, capture_screen

    for index, file in enumerate(files):
        result = survey(file, chip)
        if as_json:
            print(json.dumps(capture_json(result), indent=None if len(files) > 1 else 2))
        else:
            if index:
                print()
            show(capture_screen(result))


def _score(files: list[str], chip: Chip | None, as_json: bool, output: str | None) -> None:
    from tiler.emit.table import csv_text
    from tiler.measure.measurements import PREDICTED, read_measurements
    from tiler.measure.predict import predict
    from tiler.measure.scores import scorecard
    from tiler.report.accuracy import validation_screen

    rows = read_measurements(files, chip)
    saved = Outputs().claim("-o", output)
    with showing_progress():
        predictions, left = predict(rows)
    card = scorecard(predictions, left)
    if saved:
        added: dict[int, dict[str, Any]] = {id(m.row): {"not_modelled": m.reason} for m in left}
        for p in predictions:
            added[id(p.measurement.row)] = {
                "predicted_us": p.timing.us,
                "error": p.error,
                "bottleneck": p.bottleneck,
            }
        given = ({**m.row.values, **m.row.extra} for m in rows)
        # An earlier prediction must not stand beside a row that now has none.
        cells = [{name: cell for name, cell in c.items() if name not in PREDICTED} for c in given]
        columns = dict.fromkeys(name for each in cells for name in each)
        table = [{**columns, **c, **added[id(m.row)]} for c, m in zip(cells, rows, strict=True)]
        saved.write(csv_text(table))
    if as_json:
        print(json.dumps(card, indent=2))
    else:
        show(validation_screen(card))
    if not predictions:
        raise InputError("no row could be modelled.")
