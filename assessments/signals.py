from django.dispatch import Signal

# Sent with `revision_id` once a decision's last signature is committed, so that its PDF is started at once.
decision_signed = Signal()
