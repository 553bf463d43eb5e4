"""Every state change, and the rules around it. Views, the API and tasks call these."""
