"""Networks in other programs' formats, written and read. Whatever is read is untrusted."""
