"""What a definition needs of its owner and of other definitions, checked as it is saved."""
