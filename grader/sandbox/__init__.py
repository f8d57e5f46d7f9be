"""Runs untrusted code in a child process, which returns only what it saw."""
