"""Commands for several machines."""

from pathlib import Path

import click

from daygate.cli.options import command, json_option, open_project, print_json


@command()
@json_option
def share(folder: Path, as_json: bool) -> None:
    """Set up the [shared] state, and move this folder's history into it.

    Every row and file is compared with its original. It is safe to repeat.
    """
    from daygate.engine import moving

    project = open_project(folder)
    done = moving.share(project.config, project.clock)
    if as_json:
        print_json(done)
    else:
        click.echo(done.message)
