import os
from typing import Annotated

from django.conf import settings
from django.db import connection
from django_typer.management import TyperCommand
from typer import Option

from mmcsc_site.accounts.links import first_admin_link
from mmcsc_site.serving import address, children
from mmcsc_site.serving.supervisor import Supervisor


class Command(TyperCommand):
    help = "Run the web server, with its Redis and workers."

    def handle(
        self,
        demo: Annotated[bool, Option("--demo", help="Add a sample dataset and studies.")] = False,
        host: Annotated[str, Option(help="The interface to listen on.")] = "127.0.0.1",
        port: Annotated[int, Option(min=1, max=65535, help="The port to listen on.")] = 8000,
        workers: Annotated[bool, Option(help="Run a worker for each queue.")] = True,
    ) -> None:
        listener = address.listen(host, port)
        local = address.local_url(host, port)
        given = bool(os.environ.get("MMCSC_URL"))
        address.publish(settings.SITE_URL if given else local)
        if demo:
            from mmcsc_site.demo import install_demo

            install_demo()

        lines = [f"mmcsc is at {settings.SITE_URL}/ and keeps its data in {settings.DATA_DIR}"]
        if local != settings.SITE_URL:
            lines.append(f"It listens on {host} port {port}.")
        if host in address.EVERY_INTERFACE and not given:
            lines.append("Other machines are refused until MMCSC_URL holds the address that they will use.")
        if link := first_admin_link():
            lines += ["Open this one-time link to set up the admin:", link]
        print("\n".join(lines), flush=True)

        connection.close()
        Supervisor([children.web_server(listener), *children.background(with_workers=workers)]).run()
