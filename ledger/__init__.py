"""Each team's append-only hash chain."""
