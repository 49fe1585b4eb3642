"""Print grabseg beside its peers: `python -m benchmarks DATA_FOLDER [SUITE...]`."""

from importlib import import_module
from pathlib import Path

import click

SUITES = (
    "cut",
    "matte",
    "montage",
    "solvers",
    "moves",
    "batch",
    "scaling",
    "sam",
    "editor",
    "startup",
)


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("suites", nargs=-1, type=click.Choice(SUITES))
def main(data: Path, suites: tuple[str, ...]) -> None:
    """Run the named suites, or all, on the public data in DATA, and print Markdown tables."""
    for suite in suites or SUITES:
        click.echo(f"\n### {suite}\n\n| Measure | grabseg | Peer | Ratio |\n|---|---|---|---|")
        for row in import_module(f"benchmarks.{suite}").run(data.resolve()):
            click.echo(f"| {' | '.join(row)} |")


main()
