"""Human evaluation in spreadsheets."""
