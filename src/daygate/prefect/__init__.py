"""Runs a project on Prefect 3's workers. Prefect starts processes and shows outcomes; the ledger decides."""
