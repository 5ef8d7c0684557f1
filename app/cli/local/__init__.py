"""`earmark up`: the database, the broker and every Earmark process on one machine."""
