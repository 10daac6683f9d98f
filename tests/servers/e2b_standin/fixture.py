"""The old name of standin.fixture."""

pytest_plugins = ["standin.fixture"]
