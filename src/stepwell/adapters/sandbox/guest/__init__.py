"""Code that runs beside users' code. It is sent over, and imports nothing from Stepwell."""
