"""The server behind `regretless serve`. `access` needs no extra; the other modules do."""
