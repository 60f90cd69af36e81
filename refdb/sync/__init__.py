"""Fetch records from NCBI and BOLD, and keep a reference in step with them."""
