"""Finding and removing datasets."""

from django.db import transaction

from annotation.corpus.face_store import delete_unused_faces
from annotation.corpus.models import Dataset
from foundation.errors import UserError

MAX_NAME_LENGTH = 200


def checked_name(name: str) -> str:
    if not 0 < len(name.strip()) <= MAX_NAME_LENGTH or not name.strip().isprintable():
        raise UserError(f"A dataset's name needs 1 to {MAX_NAME_LENGTH} printable characters.")
    return name.strip()


def dataset_named(name: str) -> Dataset:
    if dataset := Dataset.objects.filter(name=name).first():
        return dataset
    known = ", ".join(Dataset.objects.order_by("name").values_list("name", flat=True)[:20]) or "none"
    raise UserError(f"There is no dataset named “{name}”. Import dialogues first. Datasets: {known}.")


def refuse_demo(dataset: Dataset) -> None:
    """One click removes the demo, and must not take a user's own texts with it."""
    if dataset.is_demo:
        raise UserError(f"“{dataset}” is the demo, which takes no imports. Name another dataset.")


@transaction.atomic
def delete_dataset(dataset: Dataset) -> None:
    """With its studies, and the faces that nothing else uses."""
    faces = set(dataset.cases.exclude(face=None).values_list("face", flat=True))
    dataset.delete()
    delete_unused_faces(faces)
