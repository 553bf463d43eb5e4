"""Narrowing a web or Markdown pricing page to what bears on one model's price.

1. The page becomes `sections` of prose and tables: `html_sections` for HTML, `markdown_sections` for Markdown.
2. `model_tables` and `cards` find the model's own rates.
3. `opt_in_tables` and `asides` drop the rates that are not ticked, and the words that bear on no price.
4. `terms` adds what the page says of every model.

`rows.read_rows` runs steps 2 to 4. Every step keeps what it is unsure of.
"""
