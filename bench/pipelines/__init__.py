"""The benchmark of pipelines: a backlog of changes, and the lag at a steady rate."""
