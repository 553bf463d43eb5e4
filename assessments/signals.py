from django.dispatch import Signal

# Sent with `revision_id` once a decision's last signature is committed. It is a nudge: the revision is the truth.
decision_signed = Signal()
