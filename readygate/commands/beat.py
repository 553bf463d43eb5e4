import click


@click.command()
def command() -> None:
    """Run the scheduler alone. An installation needs one."""
    from readygate.ops.serve import worker

    worker.run_beat()
