from django.dispatch import Signal

# Sent with `dataset` after new dialogues are stored, so that open cleansing studies can take them.
dialogues_added = Signal()
