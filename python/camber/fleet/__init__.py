"""Replaying many routes on Ray, into one Parquet table. Run it as `python -m camber.fleet`."""
