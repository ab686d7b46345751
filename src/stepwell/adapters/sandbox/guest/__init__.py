"""Code that runs beside users' code. It is sent as text, and imports nothing from Stepwell."""
