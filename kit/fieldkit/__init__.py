"""What runs on the user's side, never on the server. It imports only `formats`."""
