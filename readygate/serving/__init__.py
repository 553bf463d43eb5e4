"""What `readygate serve` is made of: a data folder, an address, a web server and a supervised worker."""
