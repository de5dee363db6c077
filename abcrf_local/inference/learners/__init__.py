"""Global learners, cross-fitted, whose predictions become axes for the forests."""
