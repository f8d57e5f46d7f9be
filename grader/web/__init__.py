"""`grade review`: the pages in which a class is marked and finished."""
