"""Files in and out. Import from the modules, so that only the libraries in use load."""
