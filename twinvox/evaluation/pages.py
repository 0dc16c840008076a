"""Offline pages. Their templates escape everything, so users' ids and names stay text."""

from pathlib import Path


def render(template: Path, **values: object) -> str:
    """A template starts by including head.html, which forbids scripts and the network."""
    import jinja2  # every twinvox command loads this module, and few draw

    loader = jinja2.FileSystemLoader([template.parent, Path(__file__).parent])
    pages = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True)
    return pages.get_template(template.name).render(values)
