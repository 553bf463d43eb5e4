from tests.vendor import vendor  # noqa: F401
