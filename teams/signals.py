from django.dispatch import Signal

# Sent with `member` and `now`, inside the transaction that deactivates a reviewer or takes the role away.
reviewer_removed = Signal()
