"""The table of ranked lists, the sources that write it, and the triplet matrices that are read from it."""
