"""An agent's repository: its `readygate.toml`, and the build that it describes.

`gate` must start fast, so only `discovery` and `mcp_servers` import more than the standard library.
"""
