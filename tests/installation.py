"""A real installation in a scratch folder, driven from outside as a user's script would."""

import csv
import io
import os
import re
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import httpx
import psutil

CHECKOUT = Path(__file__).resolve().parent.parent
PASSWORD = "a long test passphrase"
_INHERITED = ("MMCSC_", "DATABASE_URL", "REDIS_URL", "DJANGO_", "AWS_", "PYTHONPATH", "PYTHONDONTWRITE")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s: {condition}"
        time.sleep(0.05)
    return result


def client(url):
    # Without `verify`, each client would load every root certificate, for plain HTTP.
    return httpx.Client(base_url=url, timeout=120, trust_env=False, verify=False)


def send_form(http, path, page=None, files=None, **fields):
    """Post to `path` with the CSRF token of `page`, or of `path` itself."""
    token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', http.get(page or path).text)[1]
    return http.post(path, data={"csrfmiddlewaretoken": token, **fields}, files=files)


class Installation:
    def __init__(self, folder, program=(sys.executable, str(CHECKOUT / "manage.py")), **variables):
        self.folder, self.program, self.servers = Path(folder), program, []
        self.folder.mkdir(parents=True, exist_ok=True)
        self.data = Path(variables.get("MMCSC_DATA", self.folder / "data"))
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(_INHERITED)}
        self.env |= {"MMCSC_DATA": str(self.data), **variables}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for server in self.servers:
            server.stop()

    def start(self, *arguments, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
        command = [*self.program, *map(str, arguments)]
        return subprocess.Popen(command, cwd=self.folder, env=self.env, stdin=subprocess.DEVNULL, **options)

    def run(self, *arguments):
        process = self.start(*arguments)
        output, errors = process.communicate(timeout=500)
        assert process.returncode == 0, errors
        return output

    def refusal(self, *arguments, **options):
        """The one line with which the command fails."""
        process = self.start(*arguments, **options)
        output, errors = process.communicate(timeout=120)
        assert process.returncode != 0 and not output
        assert len(errors.splitlines()) == 1, errors
        return errors

    def python(self, code):
        return self.run("shell", "--no-imports", "--command", code)

    def invite_links(self, study, count, prefix="rater"):
        return self.python(
            "from annotation.rating.invites import invite, invite_link\n"
            "from evaluation.studies.create import study_named\n"
            f"for number in range({count}):\n"
            f"    print(invite_link(invite(study_named({study!r}), {prefix!r} + str(number))))"
        ).split()

    def judgments(self, study):
        return list(csv.DictReader(io.StringIO(self.run("export", study, "judgments"))))

    def serve(self, *options, port=None):
        self.servers.append(server := Server(self, port or free_port(), options))
        wait_until(server.is_up, 120)
        return server


class Server:
    def __init__(self, installation, port, options):
        self.installation, self.port, self.url = installation, port, f"http://127.0.0.1:{port}"
        self.log_file = installation.folder / f"serve-{len(installation.servers)}.log"
        with self.log_file.open("w") as log:
            self.process = installation.start(
                "serve", "--port", port, *options, stdout=log, stderr=log, start_new_session=True
            )
        self.http = client(self.url)

    @property
    def log(self):
        return self.log_file.read_text()

    def is_up(self):
        assert self.process.poll() is None, self.log
        with suppress(httpx.TransportError):
            return self.http.get("/health/").is_success

    def processes(self, word=""):
        """Its live descendants whose command line has the word."""
        found = []
        for child in psutil.Process(self.process.pid).children(recursive=True):
            with suppress(psutil.Error):
                if word in " ".join(child.cmdline()) and is_alive(child):
                    found.append(child)
        return found

    def admin(self):
        """A client that is signed in as the first admin, who is set up through the printed link if new."""
        http = client(self.url)
        if link := re.search(r"/setup/\w+/", self.log):
            reply = send_form(http, link[0], username="admin", password1=PASSWORD, password2=PASSWORD)
        else:
            reply = send_form(http, "/login/", username="admin", password=PASSWORD)
        assert reply.is_redirect, reply.text
        return http

    def stop(self):
        self.http.close()
        self.process.terminate()
        return self.process.wait(60)


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
