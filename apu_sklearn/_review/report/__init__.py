"""A period's report: plain data first, then its sentences, its charts and its page."""
