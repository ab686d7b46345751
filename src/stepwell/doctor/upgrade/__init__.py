"""What the doctor knows of the changes in CHANGELOG.md, one module for each area."""
