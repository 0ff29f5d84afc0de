"""`edge-agent models`: the embedded engine's model cache."""

import click

from ..backends.models import store
from ..backends.models.progress import size_text
from ..backends.models.small_files import folder_with
from ..finding import network


@click.group()
def models() -> None:
    """List, fetch and remove the embedded engine's models."""


@models.command("list")
def list_models() -> None:
    """Show the models in the cache."""
    cached = store.cached_models()
    if not cached:
        click.echo("No models yet. `edge-agent models pull` fetches the default one.", err=True)
    width = max((len(model.name) for model in cached), default=0)
    for model in cached:
        click.echo(f"{model.name:<{width}}  {size_text(model.size):>7}{'' if model.complete else '  unfinished'}")


@models.command()
@click.argument("name", required=False)
def pull(name: str | None) -> None:
    """Fetch NAME (repo:quant, or a Llama safetensors repository), or the default model, and print its path."""

    def notify(line: str) -> None:
        click.echo(line, err=True)

    if not name:
        store.forget_refusal()
    click.echo((store.resolve(name, notify) if name else store.default_model(notify)).path)
    folder_with(network.REPOSITORY, network.FILES, notify)  # so that a run needs no network afterwards


@models.command("rm")
@click.argument("name")
def remove(name: str) -> None:
    """Delete NAME from the cache."""
    model = store.remove(name)
    click.echo(f"Removed {model.name} ({size_text(model.size)}).")
