"""A pretrained video-language model of the transformers library, on its vision encoder's stored tokens."""
