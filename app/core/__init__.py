"""Infrastructure that every package uses: settings, errors, money, the database and the broker."""
