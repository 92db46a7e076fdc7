"""What in a checkout can run code or steer an agent, and how that changes over time."""
