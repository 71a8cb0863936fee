"""Records in forms that people write and read: a case folder, and the text of a case page."""
