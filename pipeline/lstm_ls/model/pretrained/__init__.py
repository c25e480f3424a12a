"""The pretrained family: a video-language model from the hub, on its vision tower's stored tokens."""
