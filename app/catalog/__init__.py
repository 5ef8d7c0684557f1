"""Master data: products, categories, customer prices and warehouses."""
