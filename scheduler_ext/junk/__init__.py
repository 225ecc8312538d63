"""Learns from fetched pages which of the waiting URLs are not worth a fetch."""
