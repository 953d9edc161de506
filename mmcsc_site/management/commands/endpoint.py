from typing import Annotated

import typer
from django.forms import model_to_dict
from django_typer.management import TyperCommand, command

from foundation import audit
from foundation.errors import UserError
from jobs.api import run_command
from modeling.endpoints.forms import SUGGESTED_MODEL, EndpointForm
from modeling.endpoints.lookup import find_endpoint
from modeling.endpoints.models import DEFAULT_CONCURRENCY, Endpoint
from modeling.endpoints.probing import probe_work


class Command(TyperCommand):
    help = "Add, list and test the models that play clients, therapists and judges."

    @command()
    def add(
        self,
        name: str,
        model: Annotated[str, typer.Option(help=f"Such as {SUGGESTED_MODEL}, a hub name or a folder.")],
        base_url: Annotated[str, typer.Option(help="An OpenAI-compatible server. OpenAI by default.")] = "",
        local: Annotated[bool, typer.Option("--local", help="Run it in the worker itself.")] = False,
        key_env: Annotated[
            str, typer.Option(help="The variable that holds the key. OPENAI_API_KEY for OpenAI.")
        ] = "",
        allow_images: Annotated[bool, typer.Option("--allow-images", help="Faces may be sent.")] = False,
        concurrency: Annotated[int, typer.Option(help="Calls at once.")] = DEFAULT_CONCURRENCY,
        input_price: Annotated[float | None, typer.Option(help="Dollars for a million tokens.")] = None,
        output_price: Annotated[float | None, typer.Option(help="Dollars for a million tokens.")] = None,
        replace: Annotated[bool, typer.Option("--replace", help="Change an existing endpoint.")] = False,
    ) -> None:
        """Add an endpoint."""
        existing = Endpoint.objects.filter(name=name.strip()).first()
        before = existing and model_to_dict(existing)
        form = EndpointForm(
            {
                "name": name,
                "model": model,
                "base_url": base_url,
                "local": local,
                "key_env": key_env,
                "allow_images": allow_images,
                "concurrency": concurrency,
                "input_price": input_price,
                "output_price": output_price,
            },
            instance=existing,
        )
        for field, errors in form.errors.items():
            where = "NAME" if field == "name" else f"--{field.replace('_', '-')}"
            raise UserError(f"{where}: {errors[0]}")
        if before and before != model_to_dict(form.instance) and not replace:
            raise UserError(f"The endpoint “{name}” exists with other settings. Add --replace to change it.")
        endpoint = form.save()
        action = "changed endpoint" if existing else "added endpoint"
        audit.record(audit.COMMAND_LINE, action, endpoint, endpoint.summary)
        print(f"{endpoint}: {endpoint.summary}")

    @command(name="list")
    def show(self) -> None:
        """List the endpoints."""
        for endpoint in Endpoint.objects.all():
            print(f"{endpoint}: {endpoint.summary}")

    @command()
    def test(self, name: str) -> None:
        """Report whether an endpoint works and takes images."""
        run_command(probe_work(find_endpoint(name)))
