"""Each kind of question says what to observe in a notebook, and judges what was observed."""
