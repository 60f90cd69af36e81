"""Results drawn as lines of styled text. Pure functions: no widget, no waiting."""
