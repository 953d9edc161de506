from django.dispatch import Signal

# Sent with `study_id` and `item_id` inside the transaction that stores a person's judgment, change or skip,
# and only in a study that stops early.
judgment_stored = Signal()

# Sent with `study` when many judgments enter or leave the results at once, as when a rater is excluded.
judgments_reconsidered = Signal()

# Sent, outside any transaction, when a rater runs out of items, a sheet comes in or a study closes.
rating_may_be_over = Signal()
