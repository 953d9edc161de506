"""mmcsc with its default settings, through its commands, forms and browser export."""

import csv
import io
import itertools
import json
import re
import sys
from pathlib import Path

import httpx

from benchmarks.peers.measures import measure_crowd
from benchmarks.peers.tool import PASSWORD, Judgment, Rater, Tool
from benchmarks.peers.workload import OVERLAP, SYSTEMS, Json, make_items
from tests.installation import CHECKOUT, send_form, wait_until

STUDY = "pairwise"
ROWS_A_FILE = 100_000  # Keeps the largest study's files under the import's limit on size.
EXPORT = "/studies/1/results/judgments.csv"


class Mmcsc(Tool):
    name = "mmcsc"
    server = "mmcsc serve: gunicorn, SQLite with synchronous=FULL, Redis and three workers"
    program = (sys.executable, str(CHECKOUT / "manage.py"))

    def command(self, *arguments: str | Path) -> float:
        return self.run(*self.program, *arguments)

    def write_files(self, count: int) -> None:
        items = make_items(count, "media/face.jpg")
        dialogues = (
            {
                "id": item["id"],
                "image": item["image"],
                "turns": [{"role": turn["speaker"].lower(), "text": turn["text"]} for turn in item["history"]]
                + [{"role": "therapist", "text": "The dataset's own reply."}],
            }
            for item in items
        )
        responses = (
            {"id": item["id"], "stage": 4, "system": system, "response": response}
            for item in items
            for system, response in zip(SYSTEMS, item["responses"], strict=True)
        )
        for kind, rows in {"dialogues": dialogues, "responses": responses}.items():
            for part in itertools.count():
                if not (lines := [json.dumps(row) + "\n" for row in itertools.islice(rows, ROWS_A_FILE)]):
                    break
                (self.work / f"{kind}-{part}.jsonl").write_text("".join(lines))

    def import_files(self, kind: str, dataset: str) -> float:
        files = sorted(self.work.glob(f"{kind}-*.jsonl"))
        return sum(self.command("import", kind, file, "--dataset", dataset) for file in files)

    def import_study(self, dataset: str = "default", study: str = STUDY) -> Json:
        options = ["--task", "compare", "--raters-per-item", str(OVERLAP), "--dataset", dataset]
        steps = {
            "dialogues_s": self.import_files("dialogues", dataset),
            "responses_s": self.import_files("responses", dataset),
            "study_s": self.command("study", "create", study, *options),
        }
        return {"import_s": sum(steps.values()), **steps}

    def start(self, count: int) -> Json:
        """As a user would: start on an empty data folder, set up the admin, then import by three commands."""
        self.env["MMCSC_DATA"] = str(self.work / "data")
        self.write_files(count)
        self.command("--help")  # So that Python has compiled the sources, as pip does at an install.
        start_s = self.serve("/login/", *self.program, "serve", "--port", str(self.port))
        self.admin = self.client()
        fields = {"username": "admin", "password1": PASSWORD, "password2": PASSWORD}
        send_form(self.admin, self._last_link("setup"), **fields)
        wait_until(lambda: self.admin.get("/jobs/").text.count("Worker alive") == 3)
        return {"start_s": start_s} | self.import_study()

    def _last_link(self, kind: str) -> str:
        return str(re.findall(rf"/{kind}/\w+/", self.log_file.read_text())[-1])

    def sign_up(self, name: str) -> Rater:
        self.command("invite", STUDY, name)
        http = self.client()
        return Rater(name, http, http.post(self._last_link("invite")).headers["Location"])

    def _see(self, rater: Rater, reply: httpx.Response) -> None:
        rater.screen = reply.raise_for_status().text

    def fetch(self, rater: Rater) -> str | None:
        self._see(rater, rater.http.get(rater.page))
        return self.advance(rater)

    def submit(self, rater: Rater) -> None:
        token = re.findall(r'name="token" value="(\w+)"', rater.screen)[0]
        self._see(rater, rater.http.post(rater.page, data={"token": token, "choice": "A"}))

    def advance(self, rater: Rater) -> str | None:
        """The reply to an answer is the next item."""
        found = re.search(r"First (q\d+)", rater.screen)
        return found[1] if found else None

    def side_calls(self, rater: Rater) -> None:
        for face in re.findall(r'<img id="face" src="(.*?)"', rater.screen):
            rater.http.get(face).raise_for_status()

    def export(self) -> tuple[float, list[Judgment]]:
        reply = self.admin.get(EXPORT).raise_for_status()
        rows = csv.DictReader(io.StringIO(reply.content.decode("utf-8-sig")))
        return reply.elapsed.total_seconds(), [(row["rater"], row["case"]) for row in rows]

    def fill(self, count: int, raters: list[Rater]) -> None:
        if any(rater.item for rater in raters):
            measure_crowd(self, raters, seconds=900)
