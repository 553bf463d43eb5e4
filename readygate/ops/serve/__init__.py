"""Starting the web server, the worker and the scheduler."""
