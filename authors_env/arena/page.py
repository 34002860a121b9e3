"""Draws tables and plots as one HTML page, with no scripts and nothing to fetch."""

from collections.abc import Iterable
from importlib import resources

from authors_env.arena.charts import laid_out
from authors_env.arena.exhibits import Plot, Table


def page(
    title: str,
    heading: str,
    *,
    summary: str = "",
    notes: Iterable[str] = (),
    plots: Iterable[Plot] = (),
    tables: Iterable[Table] = (),
    footer: Iterable[str] = (),
) -> str:
    """`summary` opens the page, `heading` gives the setting in a line, and `footer` says how to repeat it.

    A table with shades is a heat map. Every string is shown as plain text.
    """
    import jinja2

    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    template = environment.from_string(resources.files(__package__).joinpath("report.html").read_text("utf-8"))
    charts = [laid_out(plot) for plot in plots if plot.estimates]
    words = {"title": title, "heading": heading, "summary": summary, "notes": list(notes), "footer": list(footer)}
    return template.render(charts=charts, tables=list(tables), **words)
