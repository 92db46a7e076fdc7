"""Which paths are protected: by name, by shape, and by what points at them."""
