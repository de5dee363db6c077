from tests.simulation.conftest import instant, project, warnings

__all__ = ["instant", "project", "warnings"]
