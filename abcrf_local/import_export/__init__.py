"""`import` and `export`: reference tables from and to other tools."""
