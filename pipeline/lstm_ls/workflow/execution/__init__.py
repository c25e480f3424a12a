"""How jobs are run: their commands, resources, schedulers, locks and logs."""
