"""The command `gazeline-train`. Each subcommand imports what it needs as it runs."""

import typer

from gazeline_training.cli import data, learn, measure

app = typer.Typer(
    help="Render or import data, train the networks, measure them and export them.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
app.command()(data.render)
app.command("import")(data.import_)
app.command()(data.photographs)
app.command()(learn.train)
app.command()(learn.average)
app.command()(learn.project)
app.command()(learn.export)
app.command()(learn.reproduce)
app.command()(measure.evaluate)
app.command()(measure.benchmark)
app.command()(measure.explain)
