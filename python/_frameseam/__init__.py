"""The native part of `frameseam`. Nothing here is for other programs."""
