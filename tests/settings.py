import atexit
import os
import shutil
import tempfile

for name in ("READYGATE_DEBUG", "READYGATE_URL", "READYGATE_HOSTS", "READYGATE_FETCH_ALLOW", "EMAIL_URL"):
    os.environ.pop(name, None)
os.environ["READYGATE_BROKER_URL"] = "memory://localhost"
os.environ["READYGATE_DATA"] = tempfile.mkdtemp(prefix="readygate-tests-")
atexit.register(shutil.rmtree, os.environ["READYGATE_DATA"], ignore_errors=True)

from readygate.settings import *  # noqa: E402, F403
from readygate.settings import DATA_DIR, DATABASES  # noqa: E402

# In a file, so that threads and live servers each get a connection of their own.
DATABASES["default"]["TEST"] = {"NAME": str(DATA_DIR / "test.sqlite3")}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
