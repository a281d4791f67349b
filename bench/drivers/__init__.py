"""Programs that drive the peers which are libraries. Each runs in its peer's own environment."""
