"""The failures of unattended work, which stay open until they are resolved."""
