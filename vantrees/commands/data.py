"""The records that a command trains on."""

from functools import wraps
from typing import Any

import vantrees as vt
from vantrees.commands import endings, output
from vantrees.commands.declaring import OWN, Decorator, Function, option, together
from vantrees.commands.kinds import WHOLE, Choice, Kind

HEADING = "The data"


def data_option(heading: str = OWN) -> Decorator:
    return option(
        "--data",
        Kind("NAME_OR_PATH"),
        "digits, fashion-mnist, a .npz file, or a folder of IDX files or CIFAR-10 binaries.",
        heading,
        default="digits",
    )


def takes_data(command: Function) -> Function:
    """Give the command its `data`, a Dataset. Printing its notes is left to the command."""

    @wraps(command)
    def with_data(
        data: str, features: str | None, dim: int | None, records: int | None, **options: Any
    ) -> None:
        with endings.on_memory_error("Give a smaller --records or --dim."):
            with output.progress() as show:
                loaded = vt.load_dataset(
                    data,
                    features=features,
                    dim=dim,
                    records=records,
                    device=options.get("device", "auto"),
                    progress=lambda done, total: show(f"Features: {done:,} of {total:,} images"),
                )
            output.check_paths(options)  # loading has protected the files that it read
            command(data=loaded, **options)

    return together(
        data_option(HEADING),
        option(
            "--features",
            Choice("pixels", "resnet18"),
            "What images become. resnet18 downloads its weights once.  [default: pixels]",
            HEADING,
        ),
        option(
            "--dim",
            WHOLE,
            "The dimension of the features: keep N principal components of public records, or "
            "else N random axes.  [default: all]",
            HEADING,
        ),
        option("--records", WHOLE, "Train on N of the records.  [default: all]", HEADING),
    )(with_data)
