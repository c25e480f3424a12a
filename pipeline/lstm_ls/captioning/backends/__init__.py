"""The models behind `Captioner`. `interface.py` says what a backend is, and config/registry.py lists them."""
