"""All that a person sees: the commands, the app, tables and reports."""
