"""The assessment pages. A view is named like the service that it calls, which holds the rules."""
