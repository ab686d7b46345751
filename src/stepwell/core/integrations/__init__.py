"""What an integration declares, and how those that are installed are found."""
