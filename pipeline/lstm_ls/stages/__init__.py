"""One function a rule: each reads its inputs' files and writes its own."""
