from django.dispatch import Signal

# Sent with `source_id` once a new version is committed. It is a nudge: the versions table is the truth.
version_recorded = Signal()
