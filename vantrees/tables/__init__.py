"""Site tables: from a spreadsheet's cells to each site's design. Only `audit` needs no pandas."""
