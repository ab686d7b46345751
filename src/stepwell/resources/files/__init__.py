"""The files that steps pass by reference, and who may use them."""
