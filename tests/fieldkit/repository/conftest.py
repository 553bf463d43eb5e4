from tests.fieldkit.repository.agent import agent  # noqa: F401
