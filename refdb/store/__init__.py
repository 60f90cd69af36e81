"""The SQLite file: its schema, its connections, and what follows from each change."""
