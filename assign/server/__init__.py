"""The station server: one reference, shared over HTTP. `listen.serve` starts it."""
