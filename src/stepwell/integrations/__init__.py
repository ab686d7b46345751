"""The integrations that come with Stepwell, written exactly as another package's would be.

Each package here that has an `INTEGRATION` is found by itself. docs/plugins.md describes them.
"""
