"""Systems, revisions, review, decisions and re-opening."""
