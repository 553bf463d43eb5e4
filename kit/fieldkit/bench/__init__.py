"""`readygate bench`: any agent command on a team's own tasks, judged by commands and priced by a gateway."""
