"""The HTTP routes, in a module for each resource. A route parses, calls a service and answers."""
