from django.dispatch import Signal

# Sent with `source_id` once a new version is committed. It can be lost, so receivers must also query for work.
version_recorded = Signal()
