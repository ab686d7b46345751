"""What Stepwell means, with no I/O: definitions, variables, conditions and the interpreter."""
