"""What every vendor's collector is built from."""
