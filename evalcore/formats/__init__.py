"""Files in and out: datasets, documents, benchmark files and exports."""
