import click


@click.command()
@click.option(
    "--adopt-folder",
    is_flag=True,
    help="Make READYGATE_DATA this database's data folder, after a restore or a loss. Stop every other process first.",
)
def command(adopt_folder: bool) -> None:
    """Bring the database up to date, for web, worker and beat.

    Until someone has an account, it prints the link that creates the admin.
    """
    from readygate.ops.serve import checks

    checks.load_installation(migrate=True, adopt=adopt_folder)
    click.echo("The database is up to date.")
    checks.offer_first_start()
