from pathlib import Path
from typing import Annotated

from django_typer.management import TyperCommand, command
from typer import Argument, Option

from foundation.audit import COMMAND_LINE
from modeling.endpoints.lookup import find_endpoint
from modeling.systems.defining import add_system, delete_system
from modeling.systems.evidence import describe_scores
from modeling.systems.models import DEFAULT_MAX_TOKENS, System
from modeling.systems.names import find_system
from modeling.systems.presets import add_preset
from modeling.systems.reading import tallies

Name = Annotated[str, Argument(metavar="SYSTEM")]
MultiHop = Annotated[bool, Option("--multi-hop", help="Detect all the evidence that the model can.")]
EvidenceCodes = Annotated[
    list[str] | None, Option(help="Multi-hop with only some of FE, TH and THT, such as FE+TH.")
]


class Command(TyperCommand):
    help = "Add and inspect the therapists under study."

    @command(help="Add an endpoint or a local model as a system.")
    def add(
        self,
        name: Name,
        endpoint: Annotated[str, Option(help="An endpoint's name.")] = "",
        base: Annotated[str, Option(help="A local model's hub name or folder.")] = "",
        multi_hop: MultiHop = False,
        evidence: EvidenceCodes = None,
        adapter: Annotated[str, Option(help="A trained system's name, or a peft folder or zip.")] = "",
        temperature: Annotated[float, Option(help="0 is greedy.")] = 0.0,
        max_tokens: Annotated[int, Option(help="The longest reply.")] = DEFAULT_MAX_TOKENS,
    ) -> None:
        system = add_system(
            name,
            COMMAND_LINE,
            endpoint=find_endpoint(endpoint) if endpoint else None,
            base=base,
            adapter=(System.objects.filter(name=adapter).first() or Path(adapter)) if adapter else None,
            multi_hop=multi_hop,
            evidence=evidence or (),
            temperature=temperature,
            max_tokens=max_tokens,
        )
        self._describe(system)

    @command(help="Add the paper's five systems, on its own models or on small ones.")
    def preset(self, key: Annotated[str, Argument(metavar="paper|small")]) -> None:
        for system in add_preset(key, COMMAND_LINE):
            self._describe(system)

    @command(name="list", help="List the systems.")
    def list_all(self) -> None:
        for system in System.objects.select_related("endpoint").order_by("name"):
            self._describe(system)

    @command(help="Show a system's texts, and the scores of its detected evidence.")
    def show(self, name: Name) -> None:
        system = find_system(name)
        self._describe(system)
        for each in tallies(system.source):
            self.stdout.write(
                f"{each.scenario} on {each.dataset}: {each.texts} texts, {each.flagged} flagged"
            )
        for generation in system.generations.all():
            if scores := describe_scores(generation):
                self.stdout.write(f"{generation.scenario} on {generation.dataset}: {scores}")

    @command(help="Delete a system that has no texts.")
    def delete(self, name: Name) -> None:
        delete_system(find_system(name), COMMAND_LINE)
        self.stdout.write(f"{name} is deleted.")

    def _describe(self, system: System) -> None:
        model = f"endpoint {system.endpoint}" if system.endpoint else system.base
        adapter = ", not trained yet" if system.awaits_training else ", with an adapter" * system.tuned
        about = f"{model}{adapter}. {system.prompting} prompting" if model else "known by its imports"
        self.stdout.write(f"{system}: {about}.")
