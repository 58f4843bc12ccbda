"""Views and formats of a fitted tree, all read from `splits` and `figures`."""
