from django.db import connection

# SELECT DISTINCT would read the team's whole index. This seeks in the index once for each action.
DISTINCT_ACTIONS = """
    WITH RECURSIVE found(action) AS (
        SELECT MIN(action) FROM ledger_entry WHERE team_id = %s
        UNION ALL
        SELECT (SELECT MIN(action) FROM ledger_entry WHERE team_id = %s AND action > found.action)
        FROM found WHERE found.action IS NOT NULL
    )
    SELECT action FROM found WHERE action IS NOT NULL
"""


def list_actions(team_id: int) -> list[str]:
    """Each action that appears in a team's ledger, in order."""
    with connection.cursor() as cursor:
        cursor.execute(DISTINCT_ACTIONS, [team_id, team_id])
        return [action for (action,) in cursor.fetchall()]
