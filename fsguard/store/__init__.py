"""What fsguard keeps for one workspace, outside it and private to the user."""
