"""Pages for joining, the team, a person's account and the inbox."""
