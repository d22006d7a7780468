"""What every other package shares: boxes, geometry, findings, errors, files and tasks."""
