import time

from benchmarks.peers.tool import PASSWORD, ROOT, Judgment, Rater, Tool
from benchmarks.peers.workload import OVERLAP, Json, make_items
from tests.postgres import Postgres

VENV = ROOT / "venv-ls"
LAYOUT = """<View><View style="display:flex;gap:1em"><Image name="face" value="$image"
  width="200px"/><Paragraphs name="history" value="$history" layout="dialogue"
  nameKey="speaker"/></View><Header value="Response A"/><Text name="a" value="$response_a"/>
  <Header value="Response B"/><Text name="b" value="$response_b"/>
  <Choices name="better" toName="a" required="true" showInline="true">
  <Choice value="A"/><Choice value="B"/><Choice value="Tie"/></Choices></View>"""
CHOICE = {"from_name": "better", "to_name": "a", "type": "choices", "value": {"choices": ["A"]}}


def make_tasks(count: int) -> list[Json]:
    items = make_items(count, "/data/local-files/?d=media/face.jpg")
    for item in items:
        item["qid"] = item.pop("id")
        item["response_a"], item["response_b"] = item.pop("responses")
    return items


class LabelStudio(Tool):
    name = "label-studio"
    server = "gunicorn, 4 sync workers (its uwsgi.ini uses 2 x cores), PostgreSQL"

    def start(self, count: int) -> Json:
        package = next(VENV.glob("lib/*/site-packages/label_studio"))
        self.postgres = self.stack.enter_context(Postgres(durable=True))
        self.processes.append(self.postgres.process)
        self.env |= {
            "COLLECT_ANALYTICS": "false", "LATEST_VERSION_CHECK": "false", "SENTRY_DSN": "",
            "FRONTEND_SENTRY_DSN": "", "FEATURE_FLAGS_OFFLINE": "true", "LOG_LEVEL": "WARNING",
            "DJANGO_SETTINGS_MODULE": "core.settings.label_studio", "DJANGO_DB": "default",
            "POSTGRE_HOST": "127.0.0.1", "POSTGRE_PORT": str(self.postgres.port),
            "BASE_DATA_DIR": str(self.work / "data"), "LOCAL_FILES_SERVING_ENABLED": "true",
            "LOCAL_FILES_DOCUMENT_ROOT": str(self.work),
            "PYTHONPATH": f"{self.env['PYTHONPATH']}:{package}",
        }  # fmt: skip
        migrate_s = self.run(VENV / "bin/python", package / "manage.py", "migrate")
        start_s = self.gunicorn(VENV, "core.wsgi:application", "/user/login/", "-w", "4")
        self.admin = self.sign_up("admin").http
        return {"migrate_s": migrate_s, "start_s": start_s, "import_s": self._new_project(make_tasks(count))}

    def _new_project(self, tasks: list[Json]) -> float:
        project = {"title": "Pairwise", "label_config": LAYOUT, "maximum_annotations": OVERLAP}
        self.project = self.admin.post("/api/projects/", json=project).raise_for_status().json()["id"]
        storage = {"project": self.project, "path": str(self.work / "media")}
        self.admin.post("/api/storages/localfiles/", json=storage).raise_for_status()
        began = time.perf_counter()
        self.admin.post(f"/api/projects/{self.project}/import", json=tasks).raise_for_status()
        seconds = time.perf_counter() - began
        self.postgres.execute("ANALYZE")
        return seconds

    def sign_up(self, name: str) -> Rater:
        http = self.client()
        http.get("/user/signup/")
        form = {
            "email": f"{name}@example.test", "password": PASSWORD, "how_find_us": "Other",
            "csrfmiddlewaretoken": http.cookies["csrftoken"],
        }  # fmt: skip
        if not http.post("/user/signup/", data=form).is_redirect:
            raise RuntimeError("sign-up was refused")
        return Rater(name, http, "/projects/1/data?labeling=1")

    def fetch(self, rater: Rater) -> str | None:
        # As "Label All Tasks" sends it. With "filters" in the body, leases are ignored.
        body = {"project": self.project}
        reply = rater.http.post(f"/api/dm/actions?id=next_task&project={self.project}", json=body)
        return None if reply.status_code == 404 else str(reply.raise_for_status().json()["id"])

    def submit(self, rater: Rater) -> None:
        rater.http.post(
            f"/api/tasks/{rater.item}/annotations",
            params={"project": self.project},
            json={"result": [CHOICE], "lead_time": 1.0, "project": self.project},
        ).raise_for_status()

    def advance(self, rater: Rater) -> str | None:
        return self.fetch(rater)

    def side_calls(self, rater: Rater) -> None:
        rater.http.get(f"/api/label_links?project={self.project}&expand=label").raise_for_status()

    def _names(self) -> dict[int, str]:
        users = self.admin.get("/api/users/").raise_for_status().json()
        return {user["id"]: user["email"].split("@")[0] for user in users}

    def export(self) -> tuple[float, list[Judgment]]:
        reply = self.admin.get(f"/api/projects/{self.project}/export?exportType=JSON").raise_for_status()
        names = self._names()
        rows = [(names[a["completed_by"]], str(t["id"])) for t in reply.json() for a in t["annotations"]]
        return reply.elapsed.total_seconds(), rows

    def fill(self, count: int, raters: list[Rater]) -> None:
        """Rating them all would take most of an hour, so a second project is imported with its answers."""
        answers = [{"completed_by": user, "result": [CHOICE]} for user in list(self._names())[:OVERLAP]]
        self._new_project([{"data": task, "annotations": answers} for task in make_tasks(count)])
