{"format": 1, "remarks": []}
["a9e2df371bd8", "9ee413d8b720", "3a262d6ece5e", true]
["29fe17bc2708", "483eb21b0c0d", "34aed51c8014", true]
