"""Our own files and pickles. Whatever is read here is untrusted."""
