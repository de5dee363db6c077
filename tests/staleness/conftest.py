from tests.cli.conftest import fitted, study

__all__ = ["fitted", "study"]
