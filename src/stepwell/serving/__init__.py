"""The web server, and the routes that both an API and a worker answer."""
