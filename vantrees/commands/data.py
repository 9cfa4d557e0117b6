"""The records that a command trains on."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from vantrees.commands import output

OPTIONS = (
    click.option(
        "--data",
        default="digits",
        show_default=True,
        metavar="NAME_OR_PATH",
        help="digits, fashion-mnist, a .npz file, or a folder of IDX files or CIFAR-10 binaries.",
    ),
    click.option(
        "--features",
        type=click.Choice(["pixels", "resnet18"], case_sensitive=False),
        help="What images become. resnet18 downloads its weights once.  [default: pixels]",
    ),
    click.option(
        "--dim",
        type=int,
        metavar="N",
        help="Keep N principal components, fitted on records set aside as public.",
    ),
    click.option(
        "--records", type=int, metavar="N", help="Train on N of the records.  [default: all]"
    ),
)


def takes_data(command: Callable[..., None]) -> Callable[..., None]:
    """Give the command its `data`, a Dataset. Printing its notes is left to the command."""

    @wraps(command)
    def with_data(
        data: str, features: str | None, dim: int | None, records: int | None, **options: Any
    ) -> None:
        from vantrees.experiments.datasets import load_dataset

        outputs = [value for value in options.values() if isinstance(value, Path)]
        output.check_paths(Path(data), *outputs)
        with output.progress() as show:
            loaded = load_dataset(
                data,
                features=features,
                dim=dim,
                records=records,
                device=options.get("device", "auto"),
                progress=lambda done, total: show(f"Features: {done:,} of {total:,} images"),
            )
        command(data=loaded, **options)

    decorated: Callable[..., None] = with_data
    for option in reversed(OPTIONS):
        decorated = option(decorated)
    return decorated
