"""The eight sources of settings: parsing, merging, trust and saving rules."""
