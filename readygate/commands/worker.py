import click


@click.command()
def command() -> None:
    """Run a worker alone. Any number may run."""
    from readygate.ops.serve import worker

    worker.run_worker()
