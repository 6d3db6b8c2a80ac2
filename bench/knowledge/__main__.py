"""python -m bench.knowledge"""

import sys
import tempfile
from pathlib import Path

import click

from bench.knowledge import quality, scale
from bench.knowledge.workspace import Workspace

FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


@click.command()
@click.option("--sets", type=FOLDER, envvar="RETRIEVAL_SETS", help="The labelled sets' folder.")
@click.option("--only", multiple=True, help="A set's name. May be repeated.")
@click.option("--embedding-model", help="Measure quality with this model blended in.")
@click.option("--messages", default=1_000_000, help="How many to measure speed with. 0 skips it.")
@click.option("--database", default="", help="An empty PostgreSQL database to measure speed on.")
def main(
    sets: Path | None,
    only: tuple[str, ...],
    embedding_model: str | None,
    messages: int,
    database: str,
) -> None:
    """Measure the search's quality and speed. Exits with 1 if speed or memory misses its target."""
    if not sets:
        print("Quality is skipped: name the sets' folder with --sets or RETRIEVAL_SETS.")
    for corpus in sorted(sets.glob("*/corpus.jsonl")) if sets else ():
        if not only or corpus.parent.name in only:
            _report_quality(corpus, embedding_model)
    if messages:
        with tempfile.TemporaryDirectory() as folder:
            sys.exit(not scale.measure(Workspace(Path(folder), database), messages))


def _report_quality(corpus: Path, embedding_model: str | None) -> None:
    is_chat = "channel" in quality.read_lines(corpus)[0]
    layouts = {", as threads": True, ", at the top level": False} if is_chat else {"": False}
    for layout, as_threads in layouts.items():
        with tempfile.TemporaryDirectory() as folder:
            workspace = Workspace(Path(folder), embedding_model=embedding_model)
            tuning, held_out = quality.measure(workspace, corpus.parent, as_threads)
        name = corpus.parent.name + layout
        print(
            f"{name}: nDCG@10 {held_out:.3f} held out, {tuning:.3f} on the tuning half", flush=True
        )


if __name__ == "__main__":
    main()
