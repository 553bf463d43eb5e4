"""Sources and their versions. Knows nothing of decisions.

A scheduled check runs `tasks` (queue), `polling` (record), `checker` (compare), `fetch` (HTTP) and `extract` (parse),
each calling the next. What a member does goes through `previews` and `sources`.
"""
