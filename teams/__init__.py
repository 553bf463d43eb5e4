"""People, roles, invitations and notices."""
