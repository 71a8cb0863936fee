"""Finding holes in a record's checks, and closing them with extra tests."""
