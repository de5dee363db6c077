"""A module per type of marker: from its data files, through the filters, to what is summarised."""
