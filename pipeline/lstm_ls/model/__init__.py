"""A captioning model, the folder that holds one, and `Captioner`."""
