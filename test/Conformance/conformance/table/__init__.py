"""The rows. Each module here defines `ROWS`, an iterable of `Row` and `HostRow`."""
