"""The audits."""
