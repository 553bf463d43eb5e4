from django.core.wsgi import get_wsgi_application

import readygate.celery  # noqa: F401  (names the settings, and binds the tasks)

application = get_wsgi_application()
