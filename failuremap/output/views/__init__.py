"""What a person reads on a terminal. rich lives here."""
