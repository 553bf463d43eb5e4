import click


@click.command()
def command() -> None:
    """Run the scheduler alone. An installation needs one."""
    from readygate.serving import worker

    worker.run_beat()
