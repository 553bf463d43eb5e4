from contextlib import suppress

import click


@click.command()
@click.option("--demo", is_flag=True, help="Run a worked example with a made-up vendor, apart from any real data.")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", default=8000, show_default=True, type=click.IntRange(0, 65535), help="0 picks a free one.")
def command(demo: bool, host: str, port: int) -> None:
    """Migrate, then run the web app, worker and scheduler.

    State lives in the folder READYGATE_DATA, by default in your user data folder.
    """
    with suppress(KeyboardInterrupt):
        from readygate.ops.serve.server import serve

        serve(host, port, demo=demo)
