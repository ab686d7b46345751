"""The passwords, links and sessions with which users sign in to the console."""
