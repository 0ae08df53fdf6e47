"""Answering a benchmark's question from as few cases as it takes."""
