"""Views and file formats of a fitted tree. They read it through `cart._inspect`."""
