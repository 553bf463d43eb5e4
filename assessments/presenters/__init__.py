"""What pages, the API and the PDF show of a revision."""
