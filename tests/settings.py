import atexit
import os
import secrets
import shutil
import tempfile

for name in [name for name in os.environ if name.startswith(("READYGATE_", "EMAIL_"))]:
    del os.environ[name]
os.environ["READYGATE_BROKER_URL"] = "memory://localhost"
os.environ["READYGATE_DATA"] = tempfile.mkdtemp(prefix="readygate-tests-")
atexit.register(shutil.rmtree, os.environ["READYGATE_DATA"], ignore_errors=True)

from readygate.settings import *  # noqa: E402, F403
from readygate.settings import DATA_DIR, DATABASES  # noqa: E402

# SQLite's is in a file, so that threads and live servers each get a connection of their own.
_name = f"test_{secrets.token_hex(6)}" if os.environ.get("DATABASE_URL") else str(DATA_DIR / "test.sqlite3")
DATABASES["default"]["TEST"] = {"NAME": _name}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
