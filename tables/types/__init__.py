"""What each column holds, and what role it plays."""
