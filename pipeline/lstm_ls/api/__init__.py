"""A project's scenes, search and export, as Python and the commands use them."""
