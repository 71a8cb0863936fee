"""What an audit starts from. Code is parsed here, never run."""
