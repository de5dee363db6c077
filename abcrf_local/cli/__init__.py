"""The `abclocal` command: the only code that prints or exits."""

import logging
import sys
from typing import Any

import click

from abcrf_local.cli import genetics, infer, simulate, tables
from abcrf_local.errors import AbclocalError, InputError


class _Commands(click.Group):
    """Turns failures that explain themselves into one message and an exit status."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except AbclocalError as error:
            click.echo(f"error: {error}", err=True)
            ctx.exit(2 if isinstance(error, InputError) else 1)
        except BrokenPipeError:
            raise  # click ends quietly when the reader has left
        except OSError as error:
            click.echo(f"error: {error}", err=True)
            ctx.exit(1)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="abclocal")
def main() -> None:
    """Approximate Bayesian model choice with local random forests.

    \b
    Example:
      abclocal init gaussian demo && cd demo
      abclocal simulate && abclocal fit && abclocal choose obs.txt
    """
    log = logging.getLogger("abcrf_local")
    log.handlers = [logging.StreamHandler(sys.stderr)]
    log.setLevel(logging.INFO)
    log.propagate = False


main.add_command(simulate.init)
main.add_command(simulate.simulate)
main.add_command(simulate.merge)
main.add_command(simulate.schema)
main.add_command(genetics.summarize)
main.add_command(tables.import_)
main.add_command(tables.export)
main.add_command(tables.info)
main.add_command(infer.fit)
main.add_command(infer.choose)
main.add_command(infer.evaluate)
main.add_command(infer.estimate)
main.add_command(infer.run)
