"""Clusters of units, and what is known of each."""
