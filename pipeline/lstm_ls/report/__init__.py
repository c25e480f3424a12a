"""Tables and the HTML report, for one experiment or for a study's rows."""
