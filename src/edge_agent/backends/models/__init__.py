"""Model files for the embedded engine: finding, fetching, converting and removing them."""
