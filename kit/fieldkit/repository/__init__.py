"""An agent's repository: its `readygate.toml`, and the build that it describes.

`gate` must start fast, so only `discovery` imports more than the standard library.
"""
