"""What starts work unattended: times, events and inbound deliveries."""
