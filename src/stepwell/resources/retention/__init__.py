"""The purging of records that are older than the instance keeps them."""
