class UserError(Exception):
    """Something that a user asked for cannot be done. The message names the cause, in words for them.

    Raise it anywhere. `readygate.errors` shows it on a page, `readygate.api.errors` answers with it, and
    `fieldkit.cli` prints it.
    """

    exit_code = 1  # when it ends a command
