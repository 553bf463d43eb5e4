"""What auditors take away: the PDF record and the ledger's pages."""
