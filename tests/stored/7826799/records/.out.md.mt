{"format": 1, "remarks": []}
["5ca74b60396d", "9ee413d8b720", "3a262d6ece5e", true]
["5ca74b60396d", "483eb21b0c0d", "34aed51c8014", true]
