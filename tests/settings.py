import atexit
import os
import shutil
import tempfile

os.environ["READYGATE_DATA"] = tempfile.mkdtemp(prefix="readygate-tests-")
atexit.register(shutil.rmtree, os.environ["READYGATE_DATA"], ignore_errors=True)

from readygate.settings import *  # noqa: F403

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
