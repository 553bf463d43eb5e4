"""The forms of the assessment pages, named like the views that use them."""
