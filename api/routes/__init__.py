"""One module for each kind of resource. A route parses, calls a service and answers."""
