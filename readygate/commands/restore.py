from pathlib import Path

import click

from readygate.ops.startup import load_django


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--accept-damage", is_flag=True, help="Restore a backup of data that was already damaged, and list what.")
def command(file: Path, accept_damage: bool) -> None:
    """Restore a backup into an installation that holds no data.

    It goes where READYGATE_DATA, DATABASE_URL and READYGATE_FILES say, wherever it came from.
    """
    from readygate.ops import data_folder
    from readygate.ops.backups import checks, folder, terminal

    with terminal.one_line_errors("Nothing was restored."):
        target = data_folder.chosen_folder()
        backup = checks.check_backup(file, target, accept_damage=accept_damage)
        own_keys = {name for name in folder.KEYS if (target / name).exists()}
        data_folder.open_folder(lock=True)
        load_django()
        from readygate.ops.backups.restore import restore

        restore(backup, own_keys, terminal.report_damage, accept_damage=accept_damage)
    made = f"{backup.manifest.made_at:%Y-%m-%d %H:%M} UTC"
    click.echo(f"Restored {terminal.describe_counts(backup.ending)} into {target}, as they were at {made}.")
    start = "readygate serve --demo" if backup.manifest.demo else "readygate serve"
    click.echo(f"Start the server with the same settings, as in: {start}")
