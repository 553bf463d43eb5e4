"""What runs in users' pipelines and agents, and the documents and seals that it shares with the server.

It also installs alone, so it imports neither Django nor any other package of ours.
"""

__version__ = "0.1.0"
