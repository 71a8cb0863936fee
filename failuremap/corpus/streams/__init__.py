"""Files, archives and streams, cut into the pieces that should each hold a record. Nothing is parsed here."""
