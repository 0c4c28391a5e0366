"""Reading and writing tables, archives, pages and figures; the cache; downloads."""
