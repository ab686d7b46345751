"""What the integrations that send e-mail share: addresses, the arguments, and MIME."""
