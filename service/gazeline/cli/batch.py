"""Working through files: progress on standard error, and failures that do not end the run."""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from time import monotonic

import typer
from rich.console import Console
from rich.progress import Progress

from gazeline.errors import BadFile, GazelineError
from gazeline.offline.paths import Source

_LOG_EVERY_S = 10

Work = Callable[[Source, Callable[[float], None]], None]


def for_each(sources: Sequence[Source], work: Work, *, with_bar: bool = True) -> None:
    """`work` gets a file and a function to tell its share done. Any failure gives status 1."""
    console = Console(stderr=True, soft_wrap=True)
    failures, logged_at = 0, monotonic()
    quiet = not (with_bar and console.is_terminal)
    bar = Progress(
        console=console, transient=True, disable=quiet, redirect_stdout=sys.stdout.isatty()
    )
    with bar:
        task = bar.add_task("", total=len(sources))

        def show(done: int, source: Source, share: float) -> None:
            nonlocal logged_at
            place = f"File {done + 1} of {len(sources)}"
            bar.update(task, description=place, completed=done + min(max(share, 0), 1))
            if quiet and monotonic() - logged_at > _LOG_EVERY_S:
                logged_at = monotonic()
                say(f"{place}, {share:.0%}: {source.path}")

        for done, source in enumerate(sources):
            try:
                show(done, source, 0)
                work(source, partial(show, done, source))
            except BrokenPipeError:
                raise
            except (GazelineError, OSError) as error:
                failures += 1
                say(f"Error: {source.path}: {as_ours(error)}")
    if failures and len(sources) > 1:
        say(f"{failures} of {len(sources)} files failed.")
    if failures:
        raise typer.Exit(1)


def as_ours(error: GazelineError | OSError) -> GazelineError:
    """The same error, with a code."""
    return error if isinstance(error, GazelineError) else BadFile(str(error))


def say(text: str) -> None:
    """One line on standard error, whatever characters a file's name holds."""
    print("".join(c if c.isprintable() else repr(c)[1:-1] for c in text), file=sys.stderr)
