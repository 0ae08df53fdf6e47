"""Alerts, and telling people of them."""
