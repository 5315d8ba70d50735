"""Clients for what lies outside: file systems, databases and web services."""
