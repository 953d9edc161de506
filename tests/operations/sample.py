"""A small study made by the real commands. Its texts are model-written."""

import json

from PIL import Image

STUDY = "pairs"
TABLES = ("judgments", "winrates", "matrix")


def write_lines(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def add_study(installation, cases, raters_per_item=2):
    """Four items a case."""
    folder = installation.folder
    Image.radial_gradient("L").resize((32, 32)).save(folder / "face.jpg")
    turns = [{"role": "client", "text": "It weighs on me."}, {"role": "therapist", "text": "Tell me more."}]
    dialogues = (
        {"id": f"case-{case}", "image": "face.jpg", "expression": "sad", "turns": turns * 4}
        for case in range(cases)
    )
    replies = (
        {"id": f"case-{case}", "stage": stage, "system": system, "response": f"As voice{voice} sees it."}
        for case in range(cases)
        for stage in range(1, 5)
        for voice, system in enumerate(["alpha", "beta"])
    )
    installation.run("import", "dialogues", write_lines(folder / "dialogues.jsonl", dialogues))
    installation.run("import", "responses", write_lines(folder / "responses.jsonl", replies))
    installation.run("study", "create", STUDY, "--task", "compare", "--raters-per-item", raters_per_item)
