import json
import os
import re
import shutil

from benchmarks.peers.tool import PASSWORD, ROOT, Judgment, Rater, Tool, stop
from benchmarks.peers.workload import OVERLAP, Json, make_items

VENV = ROOT / "venv-potato"
THREADS = os.environ.get("POTATO_THREADS", "8")
CONFIG = {
    "annotation_task_name": "Pairwise", "task_dir": ".", "output_annotation_dir": "out",
    "data_files": ["items.jsonl"], "item_properties": {"id_key": "id", "text_key": "id"},
    "secret_key": PASSWORD, "admin_api_key": PASSWORD, "persist_sessions": True,
    "num_annotators_per_item": OVERLAP, "assignment_strategy": "fixed_order",
    # Unset, fixed_order gives the first raters the whole corpus; -1 hands out one at a time.
    "max_annotations_per_user": -1, "instance_reclaim": {"enabled": True},
    "instance_display": {"fields": [
        {"key": "image", "type": "image"}, {"key": "history", "type": "dialogue"},
    ]},
    "annotation_schemes": [{
        "annotation_type": "pairwise", "name": "better", "items_key": "responses",
        "description": "Which response is better?", "allow_tie": True, "tie_label": "Tie",
        "randomize_order": True, "label_requirement": {"required": True},
    }],
}  # fmt: skip


class Potato(Tool):
    name = "potato"
    server = f"gunicorn, 1 worker (state is in one process) x {THREADS} threads (its templates use 8)"

    def start(self, count: int) -> Json:
        lines = (json.dumps(item) for item in make_items(count, "/media/face.jpg"))
        (self.work / "items.jsonl").write_text("\n".join(lines))
        (self.work / "config.yaml").write_text(json.dumps(CONFIG, indent=1))
        app = "potato.flask_server:create_app('config.yaml')"
        # It has no import apart from its start, which reads the file into memory.
        return {"import_s": self.gunicorn(VENV, app, "/", "-w", "1", "--threads", THREADS)}

    def sign_up(self, name: str) -> Rater:
        http = self.client()
        form = {"action": "signup", "email": name, "pass": PASSWORD}
        http.post("/register", data=form, follow_redirects=True).raise_for_status()
        return Rater(name, http, "/annotate")

    def fetch(self, rater: Rater) -> str | None:
        page = rater.http.get(rater.page, follow_redirects=True).raise_for_status().text
        found = re.search(r'<input[^>]*id="instance_id"[^>]*value="(q\d+)"', page)
        return found[1] if found else None

    def submit(self, rater: Rater) -> None:
        body = {"instance_id": rater.item, "annotations": {"better:selection": "A"}}
        rater.http.post("/updateinstance", json=body).raise_for_status()

    def advance(self, rater: Rater) -> str | None:
        body = {"action": "next_instance", "instance_id": rater.item}
        reply = rater.http.post(rater.page, json=body, headers={"X-Potato-Navigation": "1"})
        if reply.is_error:
            reply.raise_for_status()
        return self.fetch(rater)

    def side_calls(self, rater: Rater) -> None:
        paths = ["/api/colors", f"/api/spans/{rater.item}"] * 2 + ["/api/schemas"]
        paths += [f"/api/keyword_highlights/{rater.item}"] * 3 + ["/pocket/api/routing"]
        for path in paths:
            rater.http.get(path).raise_for_status()

    def export(self) -> tuple[float, list[Judgment]]:
        out = self.work / "export"
        options = ["-c", "config.yaml", "-f", "jsonl", "-o", str(out)]
        seconds = self.run(VENV / "bin/python", "-m", "potato.export", *options)
        rows = map(json.loads, (out / "annotations.jsonl").read_text().splitlines())
        return seconds, [(row["user_id"], row["instance_id"]) for row in rows]

    def fill(self, count: int, raters: list[Rater]) -> None:
        """Rating them all would take hours, so each rater's state file repeats one real answer."""
        stop(self.processes[0])
        out, (name, item) = self.work / "out", raters[0].saved[0]
        state = json.loads((out / name / "user_state.json").read_text())
        for folder in [path.parent for path in out.glob("*/user_state.json")]:
            shutil.rmtree(folder)
        for number, rater in enumerate(raters):
            share = [f"q{i}" for i in range(count) if (number - i) % len(raters) < OVERLAP]
            by_item = {
                key: dict.fromkeys(share, value[item])
                for key, value in state.items()
                if isinstance(value, dict) and item in value
            }
            own = state | by_item | {"user_id": rater.name, "instance_id_ordering": share}
            (out / rater.name).mkdir()
            (out / rater.name / "user_state.json").write_text(json.dumps(own))
