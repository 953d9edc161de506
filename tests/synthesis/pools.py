from annotation.corpus.models import Face, Thought
from tests.factories import make_face


def fill_pools(faces=20, thoughts=20):
    """Every thought has two wordings, which are one cluster."""
    for number in range(faces):
        make_face(number, ("contempt", "disgust")[number % 2])
    Face.objects.update(in_pool=True)
    Thought.objects.bulk_create(
        Thought(
            text=f"HIDDEN worry {number}{ending}",
            situation="HIDDEN situation",
            traps=["mind reading"],
            cluster=f"cluster-{number}",
        )
        for number in range(thoughts)
        for ending in (".", ", and more.")
    )
