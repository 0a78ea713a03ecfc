"""Builds that take nothing from this machine but Python and apt: the wheels, and the link for macOS."""
